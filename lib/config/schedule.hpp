#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace rltrain {

/// How far a run has come, in environment steps over all workers.
struct Progress {
  std::int64_t step = 0;
  std::int64_t total = 1;
};

/// A constant, or a linear ramp from `from` to `to` that then stays at `to`; either may be followed
/// by jumps. It is a function of the step alone, so a resume cannot restart it.
struct Schedule {
  struct Jump {
    std::int64_t step;
    double value;
  };

  double from = 0;
  std::optional<double> to{};
  /// The ramp lasts `over` steps, or else `share` of the run, or else the whole run.
  std::optional<std::int64_t> over{};
  std::optional<double> share{};
  /// The ramp's distance from `to` is also divided by sqrt(1 + 3 × step / half_at), which is 2 at
  /// this step.
  std::optional<std::int64_t> half_at{};
  /// In order of step. Each value holds from its step on.
  std::vector<Jump> then{};

  double last() const { return then.empty() ? to.value_or(from) : then.back().value; }

  bool is_zero() const {
    return from == 0 && to.value_or(0) == 0 &&
           std::ranges::all_of(then, [](Jump jump) { return jump.value == 0; });
  }

  double at(Progress progress) const {
    const auto next = std::ranges::upper_bound(then, progress.step, {}, &Jump::step);
    if (next != then.begin()) return std::prev(next)->value;
    if (!to) return from;
    const double steps =
        over ? static_cast<double>(*over) : share.value_or(1) * static_cast<double>(progress.total);
    const auto step = static_cast<double>(progress.step);
    const double ramp = from + (*to - from) * std::min(step / steps, 1.0);
    if (!half_at) return ramp;
    return *to + (ramp - *to) / std::sqrt(1 + 3 * step / static_cast<double>(*half_at));
  }
};

}  // namespace rltrain
