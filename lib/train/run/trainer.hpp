#pragma once

#include <functional>

#include "base/os/log.hpp"
#include "store/checkpoint.hpp"
#include "store/run_directory.hpp"
#include "sync/communicator.hpp"
#include "train/loop/requests.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// What a progress bar shows.
struct ProgressSnapshot {
  Progress progress;
  double recent_return;
};

/// The process-wide objects that a run uses. A stalled worker may still touch them after `train`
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
  /// Only weights for a new run. If it has a history, it is the state of the run to continue.
  Checkpoint checkpoint;
  /// The run's directory, already locked. It is set only on the root.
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

/// Trains until the run stops or fails. Every rank calls this.
RunResult train(RunInit init, const RunContext& context);

/// How long a rank waits for the others before training. Loading libraries takes a while.
double startup_timeout(const Config& config);

}  // namespace rltrain
