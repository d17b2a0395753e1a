#pragma once

#include <optional>

#include "train/loop/event_schedule.hpp"
#include "train/loop/sync_point.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

/// The root's side of every sync point: it keeps the run's stats, and calls the hooks.
class RunController {
 public:
  /// `stats` are those that the run starts from. `publish` is given every later version. The
  /// schedule's events up to `handled_step` are done.
  RunController(EventSchedule schedule, const Models& models, RunStats stats,
                std::int64_t handled_step, std::function<void(const RunStats&)> publish,
                SyncHooks hooks);

  SyncDecision open(SyncReport report);
  /// `worker_states` are those of all ranks, if the decision was to save. Returns the final
  /// decision.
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
