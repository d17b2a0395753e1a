// Strategies in which each worker steps the shared parameters on its own, and works on a copy.
#pragma once

#include <mutex>

#include "sync/options.hpp"

namespace rltrain {

/// The strategies differ only in how they guard the shared parameters, moments and targets.
class AsynchronousGroup : public SyncGroup {
 public:
  explicit AsynchronousGroup(const SyncContext& context);
  std::unique_ptr<Sync> join(WorkerContext worker) final;

 protected:
  /// A non-owning reference to a callable. Unlike std::function, it never allocates.
  class FunctionRef {
   public:
    template <class Work>
    explicit FunctionRef(const Work& work)
        : work_(&work), call_([](const void* own) { (*static_cast<const Work*>(own))(); }) {}
    void operator()() const { call_(work_); }

   private:
    const void* work_;
    void (*call_)(const void*);
  };

 private:
  class AsynchronousSync;

  virtual void with_model(const WorkerContext& worker, FunctionRef work) = 0;

  Model& model_;
  std::int64_t total_steps_;
  std::mutex normalizers_mutex_;
  alignas(cache_line) std::atomic<std::int64_t> step_;
  alignas(cache_line) std::atomic<std::uint64_t> target_version_ = 0;
};

}  // namespace rltrain
