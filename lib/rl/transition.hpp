#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "rl/done_type.hpp"

namespace rltrain {

/// One step of one environment, as it was given: no observation or reward is normalised.
struct Transition {
  std::span<const float> observation;
  /// Whether `observation` starts an episode. If not, it is the previous `next_observation`.
  bool starts;
  std::span<const float> action;  // As the policy chose it.
  double reward;
  DoneType done;
  std::span<const float> next_observation;  // If the episode ended, its final observation.
};

}  // namespace rltrain
