// From a command to a started run: the directory, the starting point, and agreement between ranks.
#pragma once

#include "train/trainer.hpp"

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

Conclusion launch_run(Config config, const Destination& destination,
                      const Surroundings& surroundings);
Conclusion resume_run(const Path& directory, const Value& overrides,
                      const Surroundings& surroundings);

}  // namespace rltrain
