#pragma once

#include <deque>
#include <exception>
#include <thread>

#include "base/function_ref.hpp"
#include "sync/barrier.hpp"

namespace rltrain {

/// The threads of one worker (`run.threads`). Thread 0 is the caller, and the others wait for work.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads);

  /// A pool of just the caller, which any number of threads may use at once.
  static ThreadPool& serial();

  std::size_t size() const { return helpers_.size() + 1; }

  /// Calls work(thread) on the first `threads` threads, and waits for all. If some throw, it throws
  /// what the lowest of them did.
  void run(std::size_t threads, FunctionRef<void(std::size_t)> work);
  /// Calls `work` for parts of a range of floats, on as many threads as a pass over it repays.
  void for_each_shard(Range floats, FunctionRef<void(Range)> work);

 private:
  struct Helper {
    ~Helper() { heartbeat.abort(); }

    Heartbeat heartbeat;
    std::exception_ptr failure;
    std::jthread thread;
  };

  void help(std::size_t thread, Helper& helper);

  Barrier barrier_;
  /// Not the worker's own: it must not be aborted while helpers use its stack, nor seem alive while
  /// one of them has stalled.
  Heartbeat heartbeat_;
  const FunctionRef<void(std::size_t)>* work_ = nullptr;
  std::size_t threads_at_work_ = 0;
  std::deque<Helper> helpers_;
};

/// One `T` for each thread of a pool, on cache lines of its own.
template <class T>
class PerThread {
 public:
  template <class... Arguments>
  explicit PerThread(const ThreadPool& pool, const Arguments&... arguments) {
    while (items_.size() < pool.size()) items_.push_back(std::make_unique<Aligned>(arguments...));
  }

  T& operator[](std::size_t thread) { return items_[thread]->item; }

 private:
  struct alignas(cache_line) Aligned {
    template <class... Arguments>
    explicit Aligned(const Arguments&... arguments) : item(arguments...) {}
    T item;
  };

  std::vector<std::unique_ptr<Aligned>> items_;
};

}  // namespace rltrain
