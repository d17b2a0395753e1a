#pragma once

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/text/quantities.hpp"
#include "train/eval/evaluator.hpp"

namespace rltrain {

/// Reports each step to an observer. Warns once if no episode has ended for several seconds and for
/// more steps than usual time limits allow.
class EpisodeWatch {
 public:
  EpisodeWatch(const EvalObserver& observer, std::size_t max_steps)
      : observer_(observer), max_steps_(max_steps) {}

  void step() {
    constexpr double long_seconds = 3;
    constexpr std::int64_t many_steps = 2000;
    if (observer_.on_step) observer_.on_step();
    if (++steps_ <= many_steps || !observer_.warn || has_warned_) return;
    const double seconds = seconds_between(ended_at_, Clock::now());
    if (seconds < long_seconds) return;
    has_warned_ = true;
    observer_.warn(fmt::format(
        "no episode of this evaluation has ended for {:.0f} s and {} steps; if they cannot end, "
        "set "
        "env.time_limit, or each runs to eval.max_steps = {}",
        seconds, format_count(steps_), format_count(static_cast<std::int64_t>(max_steps_))));
  }

  void episode_ended() {
    ended_at_ = Clock::now();
    steps_ = 0;
  }

 private:
  const EvalObserver& observer_;
  std::size_t max_steps_;
  Clock::time_point ended_at_ = Clock::now();
  std::int64_t steps_ = 0;
  bool has_warned_ = false;
};

}  // namespace rltrain
