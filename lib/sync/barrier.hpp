#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/os/machine.hpp"
#include "sync/wait.hpp"

namespace rltrain {

/// A reusable barrier that can be aborted, which std::barrier cannot.
class Barrier {
 public:
  explicit Barrier(std::size_t threads)
      : threads_(threads), has_core_each_(threads <= usable_cores()) {}

  void arrive_and_wait(Heartbeat& heartbeat) {
    const std::uint64_t arrival = ++arrivals_;
    const std::uint64_t complete = (arrival + threads_ - 1) / threads_ * threads_;
    if (arrival == complete && sleepers_ > 0) {
      // A sleeper holds the mutex from its last check until it sleeps, so locking here prevents a
      // lost wake-up.
      mutex_.lock();
      mutex_.unlock();
      opened_.notify_all();
    }
    const auto is_open = [&] { return arrivals_ >= complete; };
    wait_until(heartbeat, is_open, std::chrono::microseconds(500), [&](Clock::duration waited) {
      // Waking another core can take 60 µs. Sleeping sooner would delay this thread enough to put
      // its peers to sleep at the next barrier.
      if (has_core_each_ && waited < std::chrono::microseconds(60)) return;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      opened_.wait_for(lock, std::chrono::milliseconds(5), is_open);
      --sleepers_;
    });
  }

 private:
  std::uint64_t threads_;
  bool has_core_each_;
  alignas(cache_line) std::atomic<std::uint64_t> arrivals_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable opened_;
};

}  // namespace rltrain
