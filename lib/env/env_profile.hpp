#pragma once

#include "env/options.hpp"
#include "env/value_ranges.hpp"

namespace rltrain {

/// What random actions show of an environment.
struct EnvProfile {
  Spaces spaces;
  std::vector<Interval> parts{};  // The values seen in each part of the observation.
  Interval rewards{};
  std::size_t steps = 0, rewarded_steps = 0;
  /// Of the episodes that ended.
  std::vector<double> lengths{}, returns{};
  std::size_t truncations = 0;
  std::size_t longest_unfinished = 0;
  double seconds_per_step = 0;
};

/// Plays `env.count` copies of the training environment for a few seconds.
EnvProfile profile_env(const EnvOptions& env, double timeout);

}  // namespace rltrain
