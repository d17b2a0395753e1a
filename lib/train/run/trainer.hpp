#pragma once

#include <functional>

#include "base/os/log.hpp"
#include "store/checkpoint.hpp"
#include "store/run_directory.hpp"
#include "sync/communicator.hpp"
#include "train/loop/requests.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// For a progress bar.
struct ProgressSnapshot {
  Progress progress;
  double recent_return;
};

/// What a run has of the process around it. A stalled worker may still touch these after `train`
/// has returned, until its next heartbeat.
struct RunContext {
  Log& log;
  Communicator& communicator;
  Requests& requests;
  Value provenance = Value::table();
  std::function<void(const ProgressSnapshot&)> show{};
};

struct RunInit {
  Plan plan;
  /// Just weights for a new run; with a history, the run to continue.
  Checkpoint checkpoint;
  /// Claimed, and only on the root.
  std::optional<RunDirectory> directory;
};

struct RunResult {
  /// The content of results.json; null except on the root.
  Value results;
  int signal = 0;
  /// Why the run failed, if it did.
  std::optional<std::string> error{};
  /// Whether `eval` will ask for --trust.
  bool needs_trust = false;
};

/// Every rank calls this.
RunResult train(RunInit init, const RunContext& context);

/// How long a rank waits for the others before training. Loading libraries takes a while.
double startup_timeout(const Config& config);

}  // namespace rltrain
