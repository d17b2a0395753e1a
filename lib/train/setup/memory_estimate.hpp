#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// Roughly the most bytes that training needs in one process.
double estimate_memory(const Plan& plan);

/// Throws UsageError, naming the most costly key, if the estimate is more than `available` bytes.
void require_memory(const Plan& plan, double available);

}  // namespace rltrain
