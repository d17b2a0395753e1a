#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// Sets `plan.opponent`, if the config has `eval.opponent`. Throws UsageError if that is a
/// checkpoint that cannot be read, or cannot play the plan's agents.
void attach_opponent(Plan& plan);

}  // namespace rltrain
