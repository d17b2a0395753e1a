#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// Checks the settings that matter only if the plan is trained. Throws UsageError for those that
/// cannot work, and adds a notice for those that would waste time.
void check_training(Plan& plan);

}  // namespace rltrain
