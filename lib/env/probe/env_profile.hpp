#pragma once

#include "env/options.hpp"
#include "env/probe/item_probe.hpp"
#include "env/value_ranges.hpp"

namespace rltrain {

/// Statistics of an environment under random actions.
struct EnvProfile {
  /// With several agents, the concatenated parts of all their distinct spaces.
  Spaces spaces;
  std::vector<Interval> parts{};     // The values seen in each part of the observation.
  std::vector<ItemEvidence> sets{};  // Empty if the agents' spaces differ.
  Interval rewards{};
  std::size_t steps = 0, rewarded_steps = 0;
  /// One element for each episode that ended.
  std::vector<double> lengths{}, returns{};
  std::size_t truncations = 0;
  std::size_t longest_unfinished = 0;
  double seconds_per_step = 0;

  /// Empty for a single-agent environment. Otherwise each agent's share of an episode counts as one
  /// episode above.
  Agents agents{};
  double steps_per_turn = 1;
  /// Whether the agents' returns cancel in every episode, and are not always 0.
  bool is_zero_sum = false;
};

/// Plays `env.count` copies of the training environment for a few seconds.
EnvProfile profile_env(const EnvOptions& env, double timeout);

/// The seconds that a step takes among `env.count` copies, from a fraction of a second's play.
double time_steps(const EnvOptions& env, double timeout);

}  // namespace rltrain
