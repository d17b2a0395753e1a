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
  void read(const Seat& seat, std::size_t group, Copy& copy) override {
    const auto lock = acquire(seat);
    read_shared(group, copy);
  }

  std::int64_t deliver(const Seat& seat, const Delivery& delivery, Copy& copy) override {
    const auto lock = acquire(seat);
    const std::int64_t count = step_shared(delivery);
    read_shared(delivery.group, copy);
    return count;
  }

  std::unique_lock<std::mutex> acquire(const Seat& seat) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const Phase interrupted = seat.clock.enter(Phase::sync);
      wait_until(seat.heartbeat, [&] { return lock.try_lock(); });
      seat.clock.enter(interrupted);
    }
    return lock;
  }

  alignas(cache_line) std::mutex mutex_;
};

}  // namespace

std::unique_ptr<SyncGroup> LockedOptions::create(const SyncContext& context) const {
  return std::make_unique<Locked>(context);
}

}  // namespace rltrain
