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

/// A number that is constant, or moves in a line and then stays. It has no state of its own, so a
/// resumed run cannot restart it.
struct Schedule {
  double from = 0;
  std::optional<double> to{};
  std::optional<std::int64_t> over{};  // Steps; the whole run if unset.

  double at(Progress progress) const {
    if (!to) return from;
    const double share =
        static_cast<double>(progress.step) / static_cast<double>(over.value_or(progress.total));
    return from + (*to - from) * std::min(share, 1.0);
  }
};

}  // namespace rltrain
