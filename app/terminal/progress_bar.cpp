#include "terminal/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"

namespace rltrain {

std::string draw_bar(double share, std::size_t width) {
  std::string bar;
  for (std::size_t column = 0; column < width; ++column) {
    bar += static_cast<double>(column) < share * static_cast<double>(width) - 0.5 ? "█" : "░";
  }
  return bar;
}

void ProgressBar::operator()(const ProgressSnapshot& snapshot) {
  const Clock::time_point now = Clock::now();
  const auto [step, total] = snapshot.progress;
  if (!first_step_) {
    first_step_ = step;
    started_at_ = now;
    return;
  }
  if (seconds_between(drawn_at_, now) < 0.1) return;
  drawn_at_ = now;

  const double share = std::min(static_cast<double>(step) / static_cast<double>(total), 1.0);
  const double rate = static_cast<double>(step - *first_step_) / seconds_between(started_at_, now);
  std::string text =
      fmt::format(" {:3.0f}%  {} steps/s", 100 * share, format_count(std::llround(rate)));
  if (rate > 0)
    text += fmt::format("  {} left",
                        format_duration(std::max(static_cast<double>(total - step), 0.0) / rate));
  if (!std::isnan(snapshot.recent_return))
    text += fmt::format("  return {:.1f}", snapshot.recent_return);
  log_.status(draw_bar(share, 20) + text);
}

}  // namespace rltrain
