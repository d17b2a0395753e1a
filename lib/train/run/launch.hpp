// From a command to a started run: the directory, the starting point, and agreement between ranks.
#pragma once

#include "train/run/trainer.hpp"

namespace rltrain {

struct Destination {
  /// Unset: a new directory under runs/, named for `stem`.
  std::optional<Path> directory;
  std::string stem = "run";
  /// Continue what is there, if its config is the same.
  bool resume = false;
};

// Every rank calls these; only the root touches the directory. A mistake throws UsageError before
// anything is made or changed.

RunResult launch_run(Config config, const Destination& destination, const RunContext& context);
RunResult resume_run(const Path& directory, const Value& overrides, const RunContext& context);

}  // namespace rltrain
