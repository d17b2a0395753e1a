#pragma once

#include "base/os/log.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

/// The weights that a new run starts from: drawn from the seed, and then overwritten by those of
/// `run.init_from`. Throws UsageError if that checkpoint cannot be used.
Weights initial_weights(const Plan& plan, Log& log);

}  // namespace rltrain
