// Starts or resumes a run: chooses its directory and checkpoint, and checks that the ranks agree.
#pragma once

#include "train/run/trainer.hpp"

namespace rltrain {

struct Destination {
  /// Unset: a new directory under runs/, named for `stem`.
  std::optional<Path> directory;
  std::string stem = "run";
  /// Whether to continue a run that is already in `directory`. Its config must be the same.
  bool resume = false;
  /// Whether the config is a saved one, to which a new run adds no start settings.
  bool is_config_saved = false;
};

// Every rank calls these; only the root touches the directory. A mistake throws UsageError before
// anything is made or changed.

RunResult launch_run(Config config, const Destination& destination, const RunContext& context);
RunResult resume_run(const Path& directory, const Value& overrides, const RunContext& context);

}  // namespace rltrain
