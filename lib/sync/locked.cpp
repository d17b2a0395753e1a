// Asynchronous updates, one at a time. Gradients are as stale as Hogwild's, but never torn.
#include "sync/locked.hpp"

#include "sync/asynchronous.hpp"
#include "sync/wait.hpp"

namespace rltrain {
namespace {

class Locked final : public AsynchronousGroup {
 public:
  using AsynchronousGroup::AsynchronousGroup;

 private:
  void guard(const Seat& seat, Access access) override {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const Phase interrupted = seat.clock.enter(Phase::sync);
      wait_until(seat.heartbeat, [&] { return lock.try_lock(); });
      seat.clock.enter(interrupted);
    }
    access();
  }

  alignas(cache_line) std::mutex mutex_;
};

}  // namespace

std::unique_ptr<SyncGroup> LockedOptions::create(const SyncContext& context) const {
  return std::make_unique<Locked>(context);
}

}  // namespace rltrain
