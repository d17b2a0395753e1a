#pragma once

#include <atomic>

#include "sync/barrier.hpp"
#include "train/collect/opponent_pool.hpp"
#include "train/loop/requests.hpp"
#include "train/loop/run_controller.hpp"
#include "train/loop/worker.hpp"

namespace rltrain {

/// Runs the workers' rounds, and brings all ranks to a sync point whenever the schedule or a
/// request calls for one, under every sync strategy. At a sync point, the first worker of each rank
/// does the work while the others wait.
class Coordinator {
 public:
  /// `controller` is null except on the root. `pool` is null without self-play.
  Coordinator(const Config& config, Communicator& communicator, const Workers& workers,
              Requests& requests, RunController* controller, OpponentPool* pool);

  /// Each worker's thread calls this once. If an actor fails, it saves a checkpoint and throws.
  void work(Worker& worker);
  /// After a failure, once every worker's thread has returned: saves the models and the replays,
  /// unless the last checkpoint has them or there are other ranks. Returns whether it saved.
  bool save_interrupted_round();
  /// Sets the requests for `run.seconds` and `checkpoint.seconds`. The supervising thread calls it
  /// often.
  void check_clocks();

  /// The latest step, for the progress bar. Any thread may call this.
  std::int64_t step() const { return displayed_step_.load(std::memory_order_relaxed); }
  /// The signal that stopped the workers, or 0. Valid once they are done.
  int signal() const { return decision_.signal; }

 private:
  void run_rounds(Worker& worker);
  /// Returns whether the run goes on.
  bool enter_sync_point(Worker& worker, Phase purpose);
  void run_sync_point();
  SyncReport gather_report();
  void save(Heartbeat& heartbeat);
  /// `bytes` hold the decision on the root, and are ignored elsewhere.
  SyncDecision broadcast_decision(std::string bytes, Heartbeat& heartbeat);

  const Config& config_;
  Communicator& communicator_;
  const Workers& workers_;
  Requests& requests_;
  RunController* controller_;
  OpponentPool* pool_;
  EventSchedule schedule_;
  Barrier barrier_;
  Clock::time_point started_at_ = Clock::now();
  std::atomic<Clock::time_point> saved_at_ = started_at_;

  // Written only in sync points.
  std::int64_t synced_at_ = -1;
  std::int64_t saved_step_ = -1;  // The step of the last checkpoint.
  std::int64_t next_sync_point_ = 0;
  double cpu_seconds_at_close_ = 0;
  SyncDecision decision_;
  bool has_failed_ = false;

  alignas(cache_line) std::atomic<std::int64_t> displayed_step_ = 0;
};

}  // namespace rltrain
