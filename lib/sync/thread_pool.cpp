#include "sync/thread_pool.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "simd/denormals.hpp"

namespace rltrain {
namespace {

/// For fewer floats, handing a shard to another core costs more than it saves.
constexpr std::size_t smallest_shard = 1 << 14;

std::exception_ptr failure_of(FunctionRef<void(std::size_t)> work, std::size_t thread) try {
  work(thread);
  return nullptr;
} catch (...) {
  return std::current_exception();
}

}  // namespace

ThreadPool::ThreadPool(std::size_t threads) try : barrier_(threads) {
  for (std::size_t thread = 1; thread < threads; ++thread) {
    Helper& helper = helpers_.emplace_back();
    helper.thread = std::jthread([this, thread, &helper] { help(thread, helper); });
  }
} catch (const std::system_error& error) {
  throw Failure(fmt::format("cannot start {} threads (run.threads): {}", threads, error.what()));
}

ThreadPool& ThreadPool::serial() {
  static ThreadPool pool(1);
  return pool;
}

void ThreadPool::run(std::size_t threads, FunctionRef<void(std::size_t)> work) {
  if (threads == 1) return work(0);
  check(threads > 1 && threads <= size(), "a thread for each piece of work");
  work_ = &work;
  threads_at_work_ = threads;
  barrier_.arrive_and_wait(heartbeat_);
  std::exception_ptr failure = failure_of(work, 0);
  barrier_.arrive_and_wait(heartbeat_);
  for (std::size_t i = 0; !failure && i + 1 < threads; ++i) failure = helpers_[i].failure;
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::for_each_shard(Range floats, FunctionRef<void(Range)> work) {
  const std::size_t shards = std::clamp<std::size_t>(floats.size / smallest_shard, 1, size());
  if (shards == 1) return work(floats);
  run(shards, [&](std::size_t shard) { work(floats.shard(shard, shards)); });
}

void ThreadPool::for_each_block(std::size_t count, std::size_t block,
                                FunctionRef<void(std::size_t, Range)> work) {
  const std::size_t blocks = (count + block - 1) / block;
  const std::size_t threads = std::clamp<std::size_t>(blocks, 1, size());
  run(threads, [&](std::size_t thread) {
    const Range thread_blocks = Range{0, blocks}.part(thread, threads);
    for (std::size_t i = thread_blocks.offset; i < thread_blocks.end(); ++i)
      work(thread, Range{0, count}.part(i, blocks));
  });
}

void ThreadPool::help(std::size_t thread, Helper& helper) try {
  const simd::FlushDenormals flush;
  while (true) {
    barrier_.arrive_and_wait(helper.heartbeat);
    if (thread < threads_at_work_) helper.failure = failure_of(*work_, thread);
    barrier_.arrive_and_wait(helper.heartbeat);
  }
} catch (const Aborted&) {
  return;  // The pool is being destroyed.
}

}  // namespace rltrain
