// Asynchronous updates, one at a time. Gradients are as stale as Hogwild's, but never torn.
#include "sync/asynchronous.hpp"
#include "sync/options.hpp"
#include "sync/wait.hpp"

namespace rltrain {
namespace {

class LockedOptions final : public SyncOptions {
 public:
  std::unique_ptr<SyncGroup> create(const SyncContext& context) const override;
  bool is_lock_step() const override { return false; }
};

class Locked final : public AsynchronousGroup {
 public:
  using AsynchronousGroup::AsynchronousGroup;

 private:
  void with_model(const WorkerContext& worker, FunctionRef<void()> work) override {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const ScopedPhase waiting(worker.clock, Phase::sync);
      wait_until(worker.heartbeat, [&] { return lock.try_lock(); });
    }
    work();
  }

  alignas(cache_line) std::mutex mutex_;
};

std::unique_ptr<SyncGroup> LockedOptions::create(const SyncContext& context) const {
  return std::make_unique<Locked>(context);
}

}  // namespace

Kind locked_kind() {
  return kind_of<LockedOptions>("locked",
                                "Like hogwild, but under a lock, so no update is torn or lost");
}

}  // namespace rltrain
