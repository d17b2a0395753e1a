// Measures what acting and learning cost, on stand-in observations and without the environment.
#pragma once

#include "train/init/budget.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Takes a few milliseconds for each policy, or two updates if they take longer.
StepCosts rehearse(Plan plan);

}  // namespace rltrain
