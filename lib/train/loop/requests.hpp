#pragma once

#include <atomic>

namespace rltrain {

/// What signals and clocks ask of a run. They only raise a flag; the workers agree on it when
/// they next meet. Safe to set from a signal handler.
struct Requests {
  /// Until this is set there is nothing to save, and a signal may simply end the process.
  std::atomic<bool> is_heeded = false;
  std::atomic<int> signal = 0;  // Stop, because of this signal.
  std::atomic<bool> out_of_time = false;
  std::atomic<bool> checkpoint = false;
  std::atomic<bool> summaries = false;  // Many are waiting to be written.

  bool any() const { return signal != 0 || out_of_time || checkpoint || summaries; }
};

}  // namespace rltrain
