#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/heartbeat.hpp"
#include "metrics/phase_clock.hpp"

namespace rltrain {

/// The one way in which rltrain waits for a peer. It spins for a moment, then yields, then sleeps
/// for a small share of the time waited so far: short waits cost no wake-up, long ones no core.
/// It beats all the while, so the waiter is never the one named as stalled, and it can be aborted.
template <class Ready>
void wait_until(Heartbeat& heartbeat, Ready ready) {
  using namespace std::chrono_literals;
  for (int spin = 0; spin < 16; ++spin) {
    if (ready()) return;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  const Clock::time_point start = Clock::now();
  while (!ready()) {
    heartbeat.beat();
    const Clock::duration waited = Clock::now() - start;
    if (waited < 500us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 16, 1ms));
    }
  }
}

}  // namespace rltrain
