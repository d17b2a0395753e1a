// Checks that all ranks can work together. Every rank calls them, and the root throws UsageError.
#pragma once

#include "train/run/trainer.hpp"

namespace rltrain {

/// This must be the first collective, since builds may differ in all later messages. It also warns
/// of ranks whose kernels round differently.
void require_same_build(const RunContext& context);

void require_same_config(const Config& config, Communicator& communicator);

}  // namespace rltrain
