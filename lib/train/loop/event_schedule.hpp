#pragma once

#include <cstdint>

#include "train/setup/config.hpp"

namespace rltrain {

/// The steps at which workers must meet. Rounds overshoot them, so each is due at the first round
/// that ends at or beyond it.
class EventSchedule {
 public:
  EventSchedule(const Config& config, std::size_t ranks);

  /// The next of each, for a run that last met at `step`.
  std::int64_t next_evaluation(std::int64_t step) const;
  std::int64_t next_log(std::int64_t step) const;
  std::int64_t next_sync_point(std::int64_t step) const;

 private:
  std::int64_t end_;
  std::int64_t pause_;
  std::int64_t eval_every_;
  std::int64_t log_every_;
};

}  // namespace rltrain
