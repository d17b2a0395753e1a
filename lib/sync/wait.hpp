#pragma once

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/heartbeat.hpp"
#include "metrics/phase_clock.hpp"

namespace rltrain {

/// Waits for a peer until `ready()`. It spins briefly, then yields for up to `yielding`, then calls
/// `sleep(time waited so far)`, so a short wait needs no wake-up and a long one uses no core. It
/// keeps the heartbeat going, so a waiting worker is never reported as stalled and can be aborted.
template <class Ready, class Sleep>
void wait_until(Heartbeat& heartbeat, Ready ready, Clock::duration yielding, Sleep sleep) {
  using namespace std::chrono_literals;
  for (int spin = 0; spin < 32; ++spin) {
    if (ready()) return;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  // Yielding to another program costs a whole time slice. If that keeps happening, this thread
  // sleeps instead for a while, since the scheduler favours a thread that wakes.
  constexpr auto time_slice = 500us;
  thread_local double recent_slow_yields = 0;
  thread_local Clock::time_point yield_again_at;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point now = start; !ready();) {
    heartbeat.beat();
    const bool yields = now - start < yielding && now >= yield_again_at;
    yields ? std::this_thread::yield() : sleep(now - start);
    const Clock::time_point before = std::exchange(now, Clock::now());
    if (!yields) continue;
    recent_slow_yields = 0.95 * recent_slow_yields + (now - before > time_slice ? 1 : 0);
    if (recent_slow_yields > 3) yield_again_at = now + 20 * (now - before);
  }
}

/// Waits for a condition that sends no notification; each sleep is a small fraction of the time
/// waited. It yields only briefly: Linux may schedule ranks in separate groups, between which a
/// yield does nothing.
template <class Ready>
void wait_until(Heartbeat& heartbeat, Ready ready) {
  using namespace std::chrono_literals;
  wait_until(heartbeat, ready, 20us, [](Clock::duration waited) {
    // Otherwise every sleep may last 50 µs longer.
    [[maybe_unused]] thread_local const int punctual = ::prctl(PR_SET_TIMERSLACK, 1000);
    std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 16, 15us, 1ms));
  });
}

}  // namespace rltrain
