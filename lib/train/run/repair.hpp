// Rebuilds the files of a claimed run directory from its checkpoints, with a warning for each.
#pragma once

#include "base/os/log.hpp"
#include "store/run_directory.hpp"

namespace rltrain {

/// The run's results, or null with a warning if results.json is missing or damaged: continuing the
/// run from its checkpoint then writes it again.
Value read_results_to_resume(const RunDirectory& directory, Log& log);

/// Writes config.toml again if it is missing, empty or cut short. Other changes are the user's own.
void repair_config(const RunDirectory& directory, Log& log);

/// For a run with nothing left to train: writes the best checkpoint again if it is missing or
/// damaged, and warns if `last` is. Throws Failure if no copy of the best is left.
void repair_checkpoints(const RunDirectory& directory, const Value& results, Log& log);

}  // namespace rltrain
