// Asynchronous strategies: each worker computes gradients on a private copy of the parameters, and
// applies them to the shared parameters without waiting for the other workers.
//
// As in A3C, the second moment is shared and each worker has its own momentum, which then need not
// move between cores. A checkpoint holds the first worker's.
#pragma once

#include <mutex>

#include "base/function_ref.hpp"
#include "sync/options.hpp"

namespace rltrain {

/// The strategies differ only in how they guard the shared parameters, moments and targets.
class AsynchronousGroup : public SyncGroup {
 public:
  explicit AsynchronousGroup(const SyncContext& context);
  std::unique_ptr<Sync> join(WorkerContext worker) final;

 private:
  class AsynchronousSync;

  virtual void with_model(const WorkerContext& worker, FunctionRef<void()> work) = 0;
  /// Calls `step` for parts that cover `range`, in the order in which this worker updates them.
  virtual void for_each_part(const WorkerContext&, Range range, FunctionRef<void(Range)> step) {
    step(range);
  }

  Model& model_;
  std::int64_t total_steps_;
  std::mutex normalizers_mutex_;
  alignas(cache_line) std::atomic<std::int64_t> step_;
  alignas(cache_line) std::atomic<std::uint64_t> target_version_ = 0;
};

}  // namespace rltrain
