#pragma once

#include "base/archive.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// Saves or loads a complete rollout's steps, environment after environment and without gaps. To
/// load, `rollout` must have the same spaces and number of environments.
void persist_rollout(const Archive& archive, Rollout& rollout);

}  // namespace rltrain
