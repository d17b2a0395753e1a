#pragma once

#include "sweep/design.hpp"

namespace rltrain {

/// Expands a sweep's file into the trials that need no results: see TrialMaker for the arguments.
/// Throws UsageError if any of them could not run.
SweepDesign design_sweep(Layers layers, Value overrides, const SweepDirectory& directory);

}  // namespace rltrain
