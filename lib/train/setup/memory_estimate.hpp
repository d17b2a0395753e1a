#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// Roughly the most bytes that training needs in one process.
double estimate_memory(const Plan& plan);

/// Throws UsageError, naming the key that is most to blame, if that is more than `available`.
void require_memory(const Plan& plan, double available);

}  // namespace rltrain
