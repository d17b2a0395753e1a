#pragma once

#include <future>
#include <thread>

#include "base/function_ref.hpp"

namespace rltrain {

/// A thread that builds something, and then sleeps for as long as this object lives.
///
/// The allocator gives each live thread a heap of its own. Workers that one thread builds would
/// have their small buffers side by side, and take those cache lines from each other at every step.
/// The thread also stays because a Subprocess dies with the thread that started it.
class HomeThread {
 public:
  /// Returns once `build` has, and throws what it throws.
  explicit HomeThread(FunctionRef<void()> build) {
    std::packaged_task<void()> task(build);
    std::future<void> built = task.get_future();
    thread_ = std::jthread([task = std::move(task), ended = end_.get_future()]() mutable {
      task();
      ended.wait();
    });
    built.get();
  }

 private:
  std::jthread thread_;
  std::promise<void> end_;  // Destroying it wakes the thread, which `thread_` then joins.
};

}  // namespace rltrain
