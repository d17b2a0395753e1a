#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// Sets `plan.opponent`, if the config has `eval.opponent`, and records a trained one's checksum
/// there. Throws UsageError if the opponent is a checkpoint that cannot be read, cannot play the
/// plan's agents, or is not the recorded one.
void attach_opponent(Plan& plan);

}  // namespace rltrain
