#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace rltrain {

/// How far a run has come, in environment steps over all workers.
struct Progress {
  std::int64_t step = 0;
  std::int64_t total = 1;
};

/// A constant, or a linear ramp from `from` to `to` that then stays at `to`. It is a function of
/// the step alone, so a resume cannot restart it.
struct Schedule {
  double from = 0;
  std::optional<double> to{};
  /// The ramp lasts `over` steps, or else `share` of the run, or else the whole run.
  std::optional<std::int64_t> over{};
  std::optional<double> share{};

  double last() const { return to.value_or(from); }

  bool is_zero() const { return from == 0 && last() == 0; }

  double at(Progress progress) const {
    if (!to) return from;
    const double steps =
        over ? static_cast<double>(*over) : share.value_or(1) * static_cast<double>(progress.total);
    return from + (*to - from) * std::min(static_cast<double>(progress.step) / steps, 1.0);
  }
};

}  // namespace rltrain
