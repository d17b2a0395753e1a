#pragma once

#include <vector>

#include "base/os/file.hpp"
#include "base/os/log.hpp"

namespace rltrain {

enum class InSweeps { every_trial, winning_trial };

/// The run directories at or below `paths`, each once. Throws UsageError for a path with none.
std::vector<Path> find_runs(const std::vector<Path>& paths, InSweeps in_sweeps, Log& log);

}  // namespace rltrain
