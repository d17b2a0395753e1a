// What a run has done so far.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "metrics/phase_clock.hpp"

namespace rltrain {

struct WorkerReport {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t staleness = 0;  // Summed over the updates.
  std::int64_t preempted = 0;
  std::int64_t summaries = 0;
  PhaseTimes time;  // Outside sync points.
};

/// The run as of one sync point.
struct RunStats {
  std::int64_t step = 0;
  std::int64_t updates = 0;
  std::vector<WorkerReport> workers;  // Of all ranks.
  PhaseTimes sync_point_time;         // Which every worker spends alike.

  /// The mean over workers, with the sync points.
  PhaseTimes time() const;
};

struct Evaluation {
  std::int64_t step = 0;
  double seconds = 0;
  std::string split;
  Value metrics;
};

Value to_value(const PhaseTimes& times);
PhaseTimes phase_times_from_value(const Value& value);
Value to_value(const Evaluation& evaluation);
std::vector<Evaluation> evaluations_from_value(const Value& array);

}  // namespace rltrain
