#pragma once

#include <functional>

#include "base/log.hpp"
#include "store/checkpoint.hpp"
#include "store/run_directory.hpp"
#include "sync/world.hpp"
#include "train/plan.hpp"
#include "train/requests.hpp"

namespace rltrain {

/// For a progress bar.
struct Glimpse {
  Progress progress;
  double recent_return;
};

/// What a run has of the process around it. A stalled worker may still touch these after `train`
/// has returned, until its next heartbeat.
struct Surroundings {
  Log& log;
  World& world;
  Requests& requests;
  Value provenance = Value::table();
  std::function<void(const Glimpse&)> show{};
};

struct Start {
  Plan plan;
  /// Just weights for a new run; with a history, the run to continue.
  Checkpoint checkpoint;
  /// Claimed, and only on the root.
  std::optional<RunDirectory> directory;
};

struct Conclusion {
  /// The content of results.json; null except on the root.
  Value results;
  int signal = 0;
  /// Why the run failed, if it did.
  std::optional<std::string> error{};
  /// Whether `eval` will ask for --trust.
  bool needs_trust = false;
};

/// Every rank calls this.
Conclusion train(Start start, const Surroundings& surroundings);

/// How long a rank waits for the others before training. Loading libraries takes a while.
double patience(const Config& config);

}  // namespace rltrain
