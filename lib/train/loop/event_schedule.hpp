#pragma once

#include <cstdint>

#include "train/setup/config.hpp"

namespace rltrain {

/// The steps at which a sync point is due. Rounds overshoot these steps, so a sync point follows
/// the first round that ends at or beyond its step.
class EventSchedule {
 public:
  EventSchedule(const Config& config, std::size_t ranks);

  /// The step of the next event of each type, given the step of the last sync point.
  std::int64_t next_evaluation(std::int64_t step) const;
  std::int64_t next_log(std::int64_t step) const;
  std::int64_t next_sync_point(std::int64_t step) const;

 private:
  std::int64_t end_;
  std::int64_t stop_at_;
  std::int64_t eval_every_;
  std::int64_t log_every_;
  std::int64_t pool_every_;
};

}  // namespace rltrain
