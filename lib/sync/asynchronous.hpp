// Asynchronous strategies: each worker computes gradients on a private copy of the parameters, and
// applies them to the shared parameters without waiting for the other workers.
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

  Model& model_;
  std::int64_t total_steps_;
  std::mutex normalizers_mutex_;
  alignas(cache_line) std::atomic<std::int64_t> step_;
  alignas(cache_line) std::atomic<std::uint64_t> target_version_ = 0;
};

}  // namespace rltrain
