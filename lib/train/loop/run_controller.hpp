#pragma once

#include <optional>

#include "train/loop/event_schedule.hpp"
#include "train/loop/sync_point.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

/// The root's side of every sync point: it keeps the run's stats, and calls the hooks.
class RunController {
 public:
  /// `stats` are the run's initial stats, and `publish` is called whenever they are updated. The
  /// schedule's events up to `handled_step` are already done.
  RunController(EventSchedule schedule, const Models& models, RunStats stats,
                std::int64_t handled_step, std::function<void(const RunStats&)> publish,
                SyncHooks hooks);

  SyncDecision open(SyncReport report);
  /// `worker_states` holds the states of all ranks' workers, if the decision was to save. Returns
  /// the final decision.
  SyncDecision close(Tensors worker_states);

 private:
  void enter(Phase phase);

  EventSchedule schedule_;
  const Models& models_;
  RunStats stats_;
  std::int64_t handled_step_;
  std::function<void(const RunStats&)> publish_;
  SyncHooks hooks_;
  PhaseClock clock_;
  std::optional<SyncPoint> point_;  // Between `open` and `close`.
};

}  // namespace rltrain
