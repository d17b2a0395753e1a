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

  /// Calls work(thread) on the first `threads` threads, and waits for all. If any throw, rethrows
  /// the exception of the lowest-numbered thread.
  void run(std::size_t threads, FunctionRef<void(std::size_t)> work);
  /// Splits a range of floats into shards and calls `work` on them in parallel. Small ranges use
  /// fewer threads.
  void for_each_shard(Range floats, FunctionRef<void(Range)> work);
  /// Calls work(thread, items) for blocks of at most `block` of `count` items. The blocks do not
  /// depend on the number of threads.
  void for_each_block(std::size_t count, std::size_t block,
                      FunctionRef<void(std::size_t, Range)> work);

 private:
  struct Helper {
    ~Helper() { heartbeat.abort(); }

    Heartbeat heartbeat;
    std::exception_ptr failure;
    std::jthread thread;
  };

  void help(std::size_t thread, Helper& helper);

  Barrier barrier_;
  /// Separate from the worker's heartbeat: this wait must not be aborted while helpers use the
  /// caller's stack, and the worker must not seem alive while a helper has stalled.
  Heartbeat heartbeat_;
  const FunctionRef<void(std::size_t)>* work_ = nullptr;
  std::size_t threads_at_work_ = 0;
  std::deque<Helper> helpers_;
};

/// One `T` for each thread of a pool, aligned to cache lines to avoid false sharing.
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
