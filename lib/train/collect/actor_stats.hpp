#pragma once

#include <cstdint>

#include "metrics/phase_clock.hpp"

namespace rltrain {

/// The steps and time of an actor's rollouts that the learner has consumed.
struct ActorStats {
  std::int64_t steps = 0;
  PhaseTimes time;  // Excludes waiting.
};

}  // namespace rltrain
