// Hogwild (Niu et al., 2011), as A3C uses it: workers read and step the shared parameters and
// moments with no lock. One update may overwrite an element of another, and a copy may mix two
// versions, but every float is a value that some update wrote. The step count is exact.
//
// This is rltrain's only deliberate data race. Networks never see it, as they read a private copy.
#include "sync/asynchronous.hpp"
#include "sync/options.hpp"

#if defined(__SANITIZE_THREAD__)
extern "C" void __tsan_ignore_thread_begin();
extern "C" void __tsan_ignore_thread_end();
#endif

namespace rltrain {
namespace {

class HogwildOptions final : public SyncOptions {
 public:
  std::unique_ptr<SyncGroup> create(const SyncContext& context) const override;
  bool is_lock_step() const override { return false; }
};

/// Hides this thread's accesses from ThreadSanitizer while it lives.
struct DeliberateRace {
#if defined(__SANITIZE_THREAD__)
  DeliberateRace() { __tsan_ignore_thread_begin(); }
  ~DeliberateRace() { __tsan_ignore_thread_end(); }
#endif
};

class Hogwild final : public AsynchronousGroup {
 public:
  using AsynchronousGroup::AsynchronousGroup;

 private:
  void with_model(const WorkerContext&, FunctionRef<void()> work) override {
    [[maybe_unused]] const DeliberateRace race;
    work();
  }

  // Two workers that sweep the parameters in one direction fall into step, since the one in front
  // waits for each cache line. They then take every line from each other several times, which can
  // cost more than the second core gives. In opposite directions, they meet only once.
  void for_each_part(const WorkerContext& worker, Range range,
                     FunctionRef<void(Range)> step) override {
    if (worker.index % 2 == 0) return step(range);
    constexpr std::size_t parts = 8;
    for (std::size_t i = parts; i-- > 0;) step(range.shard(i, parts));
  }
};

std::unique_ptr<SyncGroup> HogwildOptions::create(const SyncContext& context) const {
  return std::make_unique<Hogwild>(context);
}

}  // namespace

Kind hogwild_kind() {
  return kind_of<HogwildOptions>(
      "hogwild", "Each worker steps the shared parameters when ready, with no lock");
}

}  // namespace rltrain
