#pragma once

#include <atomic>

namespace rltrain {

/// Flags by which signals and timers ask something of a run. The workers act on them at the next
/// sync point. They are safe to set from a signal handler.
struct Requests {
  /// Set once training starts. Before that there is nothing to save, so a signal ends the process
  /// at once.
  std::atomic<bool> defers_signals = false;
  std::atomic<int> signal = 0;       // Stop, because of this signal.
  std::atomic<bool> finish = false;  // From `rltrain stop`.
  std::atomic<bool> out_of_time = false;
  std::atomic<bool> checkpoint = false;
  std::atomic<bool> summaries = false;  // The summarizer's buffer is full.

  bool any() const { return signal != 0 || finish || out_of_time || checkpoint || summaries; }
};

}  // namespace rltrain
