// A sync point is a pause between rounds, in which all workers of all ranks wait while the root
// evaluates, logs, saves and decides whether to stop.
#pragma once

#include <functional>
#include <memory>

#include "base/archive.hpp"
#include "metrics/summarizer.hpp"
#include "train/collect/experience_source.hpp"
#include "train/loop/run_stats.hpp"

namespace rltrain {

/// Why a run stopped. It can be resumed after all reasons from `request` on.
enum class StopReason { none, steps, target, request, stop_at, seconds, signal, error };

/// What signals and timers have asked for, on any rank.
struct RequestFlags {
  int signal = 0;
  bool finish = false;
  bool out_of_time = false;
  bool checkpoint = false;
};

/// What the workers of all ranks report to the root.
struct SyncReport {
  std::int64_t step = 0;
  std::vector<WorkerStats> workers;
  std::vector<ActorStats> actors;
  double cpu_seconds = 0;  // Of all ranks, since the previous sync point.
  Value metrics;           // Means since the last line of the log.
  std::vector<NamedHistogram> histograms;
  RequestFlags requests;
  bool is_between_episodes = false;  // In the root's first worker.
  bool has_failed = false;           // All that is left to do is to save.
};

/// What the root tells all ranks.
struct SyncDecision {
  StopReason stop = StopReason::none;
  int signal = 0;
  bool has_logged = false;  // The workers clear their metrics.
  bool save = false;        // The workers send their states, for a checkpoint that can be resumed.
  EnvLoan loan = EnvLoan::none;
};

/// One sync point, as the root's hooks see it.
struct SyncPoint {
  SyncReport report;
  const RunStats& stats;
  /// Charges the time from now on to a phase, and brings `stats` up to date.
  std::function<void(Phase)> enter;
  /// The schedule's evaluations and log lines up to this step were done before this sync point.
  std::int64_t handled_step = 0;
  bool is_evaluation_due = false;
  bool is_log_due = false;
  /// A signal or a failure came first. A resumed run does any evaluation, and its log line.
  bool is_postponed = false;

  /// The line to log: the report's metrics, and any scores that a hook has added.
  Value metrics{};
  SyncDecision decision{};
  /// The states of all ranks' workers. They arrive after the decision, and only if it was to save.
  Tensors worker_states{};
};

/// One job of the root at a sync point. The hooks are called in order, once before the decision
/// goes to the other ranks, and once after. Evaluating, logging and saving must never change the
/// weights, the optimizer or the workers' random streams.
class SyncHook {
 public:
  virtual ~SyncHook() = default;
  virtual void before_decision(SyncPoint&) {}
  virtual void after_decision(SyncPoint&) {}
};

using SyncHooks = std::vector<std::unique_ptr<SyncHook>>;

}  // namespace rltrain
