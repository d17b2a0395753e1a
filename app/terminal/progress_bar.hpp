#pragma once

#include <optional>

#include "base/os/log.hpp"
#include "metrics/phase_clock.hpp"
#include "train/run/trainer.hpp"

namespace rltrain {

/// A bar of `width` columns, filled to `share`.
std::string draw_bar(double share, std::size_t width);

/// Shows a run's progress in the log's status line.
class ProgressBar {
 public:
  explicit ProgressBar(Log& log) : log_(log) {}
  void operator()(const ProgressSnapshot& snapshot);

 private:
  Log& log_;
  std::optional<std::int64_t> first_step_;
  Clock::time_point started_at_;
  Clock::time_point drawn_at_;
};

}  // namespace rltrain
