#pragma once

#include <cstdint>

#include "metrics/phase_clock.hpp"

namespace rltrain {

/// What went into those of an actor's rollouts that the learner has taken.
struct ActorStats {
  std::int64_t steps = 0;
  PhaseTimes time;  // Without its waiting.
};

}  // namespace rltrain
