#pragma once

#include <atomic>
#include <cstdint>

#include "sync/wait.hpp"

namespace rltrain {

/// A reusable barrier that can be aborted, which std::barrier cannot.
class Barrier {
 public:
  explicit Barrier(std::size_t threads) : threads_(threads) {}

  void arrive_and_wait(Heartbeat& heartbeat) {
    const std::uint64_t ticket = arrivals_.fetch_add(1, std::memory_order_acq_rel);
    const std::uint64_t complete = (ticket / threads_ + 1) * threads_;
    wait_until(heartbeat, [&] { return arrivals_.load(std::memory_order_acquire) >= complete; });
  }

 private:
  std::uint64_t threads_;
  alignas(cache_line) std::atomic<std::uint64_t> arrivals_ = 0;
};

}  // namespace rltrain
