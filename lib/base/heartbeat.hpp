#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "base/matrix.hpp"

namespace rltrain {

/// Unwinds a worker because the run has failed elsewhere. It is never the cause of a failure.
class Aborted : public std::exception {
 public:
  const char* what() const noexcept override { return "aborted"; }
};

/// A counter that shows that a worker is alive, and a flag that stops it. Only the worker calls
/// `beat`; any thread may read the counter or call `abort`.
class alignas(cache_line) Heartbeat {
 public:
  /// Throws Aborted once `abort` has been called.
  void beat() {
    count_.store(count() + 1, std::memory_order_relaxed);
    if (aborted_.load(std::memory_order_relaxed)) throw Aborted();
  }

  std::uint64_t count() const { return count_.load(std::memory_order_relaxed); }
  void abort() { aborted_.store(true, std::memory_order_relaxed); }

  /// Undoes `abort`, once the worker's thread has returned.
  void revive() { aborted_.store(false, std::memory_order_relaxed); }

  /// Records which external code (an environment) the worker is running, and at which step, for the
  /// message about a stall. `name` must outlive the worker; null means rltrain's own code.
  void set_external_code(const char* name, std::int64_t step) {
    step_.store(step, std::memory_order_relaxed);
    external_code_.store(name, std::memory_order_relaxed);
  }
  const char* external_code() const { return external_code_.load(std::memory_order_relaxed); }
  std::int64_t step() const { return step_.load(std::memory_order_relaxed); }

 private:
  std::atomic<const char*> external_code_ = nullptr;
  std::atomic<std::int64_t> step_ = 0;
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<bool> aborted_ = false;
};

}  // namespace rltrain
