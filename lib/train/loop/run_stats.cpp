#include "train/loop/run_stats.hpp"

#include <algorithm>

namespace rltrain {

PhaseTimes RunStats::time() const {
  PhaseTimes mean = sync_point_time;
  for (const WorkerStats& worker : workers)
    mean.add(worker.time, 1 / static_cast<double>(workers.size()));
  return mean;
}

PhaseTimes RunStats::time_of(const ActorStats& actor) const {
  PhaseTimes times = sync_point_time;
  times.add(actor.time);
  times[Phase::sync] += std::max(time().total() - times.total(), 0.0);
  return times;
}

Value RunStats::waiting() const {
  PhaseTimes mean;
  for (const ActorStats& actor : actors)
    mean.add(time_of(actor), 1 / static_cast<double>(actors.size()));
  return Value::table(
      {{"learner_wait_seconds", time()[Phase::sync]}, {"actor_wait_seconds", mean[Phase::sync]}});
}

Value to_value(const PhaseTimes& times) {
  Value table = Value::table();
  for (std::size_t i = 0; i < phase_names.size(); ++i) table.set(phase_names[i], times.seconds[i]);
  return table;
}

PhaseTimes phase_times_from_value(const Value& value) {
  PhaseTimes times;
  for (std::size_t i = 0; i < phase_names.size(); ++i)
    times.seconds[i] = value.at(phase_names[i]).number();
  return times;
}

}  // namespace rltrain
