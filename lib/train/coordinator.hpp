#pragma once

#include <atomic>

#include "sync/barrier.hpp"
#include "train/chair.hpp"
#include "train/requests.hpp"
#include "train/worker.hpp"

namespace rltrain {

/// Brings the workers of all ranks together between rounds, under every sync kind, whenever the
/// timetable or a request calls for it. The first worker of each rank then acts for the others.
class Coordinator {
 public:
  /// `chair` is null except on the root.
  Coordinator(const Config& config, World& world, const Workers& workers, Requests& requests,
              Chair* chair);

  /// Each worker's thread calls this once.
  void work(Worker& worker);
  /// Raises the requests that follow from the time. One other thread calls it, often.
  void check_clocks();

  /// For show: any thread may ask.
  std::int64_t step() const { return shown_step_.load(std::memory_order_relaxed); }
  /// Once the workers are done: the signal that stopped them, or 0.
  int signal() const { return decision_.signal; }

 private:
  /// Returns whether the run goes on.
  bool meet(Worker& worker, Phase purpose);
  void hold_meeting();
  Agenda gather_agenda();
  Tensors gather_states();

  const Config& config_;
  World& world_;
  const Workers& workers_;
  Requests& requests_;
  Chair* chair_;
  Timetable timetable_;
  Barrier barrier_;
  Clock::time_point started_at_ = Clock::now();
  std::atomic<Clock::time_point> saved_at_ = started_at_;

  // Written only in meetings.
  std::int64_t met_at_ = -1;
  std::int64_t next_meeting_ = 0;
  Decision decision_;

  alignas(cache_line) std::atomic<std::int64_t> shown_step_ = 0;
};

}  // namespace rltrain
