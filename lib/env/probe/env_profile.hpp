#pragma once

#include "env/options.hpp"
#include "env/value_ranges.hpp"

namespace rltrain {

/// What random actions show of an environment.
struct EnvProfile {
  /// With several agents, it has the parts of each distinct pair of spaces among them.
  Spaces spaces;
  std::vector<Interval> parts{};  // The values seen in each part of the observation.
  Interval rewards{};
  std::size_t steps = 0, rewarded_steps = 0;
  /// Of the episodes that ended.
  std::vector<double> lengths{}, returns{};
  std::size_t truncations = 0;
  std::size_t longest_unfinished = 0;
  double seconds_per_step = 0;

  /// Empty for an environment of one agent. Otherwise an episode above is one agent's part in one.
  Agents agents{};
  double steps_per_turn = 1;
  /// Whether the agents' returns cancel in every episode, and are not always 0.
  bool is_zero_sum = false;
};

/// Plays `env.count` copies of the training environment for a few seconds.
EnvProfile profile_env(const EnvOptions& env, double timeout);

}  // namespace rltrain
