#pragma once

#include "base/os/log.hpp"
#include "sweep/sweeper.hpp"

namespace rltrain {

/// The significant digits needed to distinguish the `parameters` of a list of trials.
int parameter_digits(const Value::Array& trials);

/// The first `count` trials of sweep.json, and every winner, as a table.
std::string format_leaders(const Value& summary, std::size_t count);

/// Keeps a progress bar and the leading trials on a terminal; elsewhere, logs each tenth of a
/// stage.
class LeaderBoard {
 public:
  explicit LeaderBoard(Log& log) : log_(log) {}
  void operator()(const SweepProgress& snapshot);

 private:
  Log& log_;
  std::string stage_;
  std::size_t done_at_start_ = 0;
  std::optional<std::size_t> logged_tenth_;
  Clock::time_point started_at_;
  Clock::time_point drawn_at_;
};

}  // namespace rltrain
