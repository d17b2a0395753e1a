#pragma once

#include <functional>
#include <memory>

#include "env/runner.hpp"
#include "metrics/recorder.hpp"
#include "sync/sync.hpp"

namespace rltrain {

/// Lets a collector's owner decide which episodes are played, and who takes their seats.
class CollectorHook {
 public:
  virtual ~CollectorHook() = default;

  /// The copy has been reset with `seed`.
  virtual void on_reset(std::size_t /*env_index*/, Seed /*seed*/) {}
  /// Called before the policies choose their actions in a turn. It may reset copies.
  virtual void before_choices() {}
  /// Called after the policies have chosen. It must choose an action for every seat that it has
  /// removed from `Runner::recorded`.
  virtual void after_choices(Progress progress) = 0;
  /// Whether an episode that has ended counts in the training metrics.
  virtual bool counts(const Runner::Episode& /*episode*/) const { return true; }
  /// Called once the collector has recorded an episode that ended.
  virtual void on_episode_end(const Runner::Episode& episode) = 0;
  virtual void persist(const Archive& archive) = 0;
};

/// Makes one collector's hook, or returns null. The seed is that collector's.
using HookFactory =
    std::function<std::unique_ptr<CollectorHook>(Runner&, Seed, WorkerContext, Recorder&)>;

}  // namespace rltrain
