#pragma once

#include <vector>

#include "base/value.hpp"
#include "metrics/phase_clock.hpp"
#include "train/collect/actor_stats.hpp"

namespace rltrain {

struct WorkerStats {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t staleness = 0;  // Summed over the updates.
  std::int64_t preempted = 0;
  std::int64_t summaries = 0;
  PhaseTimes time;  // Outside sync points.
};

/// The run's counters and times as of one sync point.
struct RunStats {
  std::int64_t step = 0;
  std::int64_t updates = 0;
  /// Of all threads, ranks and environment processes, outside sync points. NaN if it is unknown.
  double cpu_seconds = 0;
  std::vector<WorkerStats> workers;  // The workers of all ranks.
  std::vector<ActorStats> actors;    // If there are any, the one worker is their learner.
  PhaseTimes sync_point_time;        // The same for every worker.

  /// The mean time of a worker, sync points included.
  PhaseTimes time() const;
  /// One actor's time, sync points included. Its wait = the run's total time - its work.
  PhaseTimes time_of(const ActorStats& actor) const;
  /// The seconds that the learner waited for actors, and that the mean actor waited for the
  /// learner.
  Value waiting() const;
};

Value to_value(const PhaseTimes& times);
PhaseTimes phase_times_from_value(const Value& value);

}  // namespace rltrain
