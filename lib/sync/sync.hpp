// The only path from a gradient to the parameters. An algorithm sees only this interface, never how
// workers are coordinated, so any algorithm runs under any strategy.
#pragma once

#include <memory>
#include <span>

#include "base/error.hpp"
#include "base/heartbeat.hpp"
#include "metrics/phase_clock.hpp"
#include "optim/optimizer.hpp"
#include "rl/running_mean_std.hpp"
#include "rl/value_limits.hpp"
#include "sync/communicator.hpp"
#include "sync/thread_pool.hpp"

namespace rltrain {

/// The parameters and optimizer state that the workers of one process share.
struct Model {
  FlatBuffer parameters;
  Normalizers normalizers;
  Optimizer optimizer;
  /// The target networks' parameters, in the same layout. Empty if the algorithm has none.
  FlatBuffer targets{};
  /// The first worker's learner keeps the limits up to date, so that checkpoints include them.
  std::optional<ValueLimits> value_limits{};

  /// targets ← (1 - tau) × targets + tau × parameters, within `range`.
  void polyak_update(Range range, double tau) {
    targets.polyak_update(static_cast<float>(tau), parameters, range);
  }

  void copy_parameters(std::span<const ParameterCopy> copies) {
    for (const ParameterCopy copy : copies) parameters.copy_within(copy);
  }
};

inline void require_targets(const Model& model) {
  check(!model.targets.empty(), "target_networks among the algorithm's Capabilities");
}

/// One worker's interface to a sync strategy. In lock-step, every worker must make the same calls
/// in the same order, except for `preempts`.
class Sync {
 public:
  struct Counters {
    std::int64_t updates = 0;
    /// Summed over this worker's updates: how many updates other workers made between this worker's
    /// read of the parameters and its step.
    std::int64_t staleness = 0;
  };

  struct Advance {
    std::int64_t step;
    bool wants_sync_point;
  };

  virtual ~Sync() = default;

  /// Starts a round with the latest parameters and targets. An asynchronous worker keeps a group
  /// that it has updated since the last call, as `apply` has just read it.
  virtual void refresh() = 0;
  /// The parameters change only inside `refresh`, `apply` and `copy_parameters`.
  virtual ParameterView parameters() const = 0;
  /// The buffer that `parameters` views.
  virtual const FlatBuffer& parameter_buffer() const = 0;
  /// The targets change only inside `refresh` and `polyak_update`.
  virtual ParameterView targets() const = 0;
  /// The normalizers change only inside `merge`.
  virtual const Normalizers& normalizers() const = 0;
  /// The run's progress at the start of this round.
  virtual Progress progress() const = 0;

  /// Whether a rollout that is `share_done` complete should end early, because others are waiting.
  virtual bool preempts(double share_done) = 0;
  virtual void end_rollout() = 0;

  /// Takes an optimizer step on `group`. `gradient` is the mean over `samples` samples, which may
  /// be 0. If no worker has samples, no step is taken. Returns the applied gradient's norm before
  /// clipping.
  virtual double apply(std::size_t group, const FlatBuffer& gradient, std::size_t samples) = 0;
  /// The 1-based number, within its group, of this worker's last update. Under an asynchronous
  /// strategy, no two workers get the same number.
  virtual std::int64_t latest_update() const = 0;
  /// Polyak averaging of the group's target networks: targets ← (1 - tau) targets + tau parameters.
  virtual void polyak_update(std::size_t group, double tau) = 0;
  /// Overwrites some parameters with others.
  virtual void copy_parameters(std::span<const ParameterCopy> copies) = 0;
  /// All-reduce: sums `values` in place over the workers that share each update, so that they all
  /// make the same decisions.
  virtual void sum(std::span<double> values) = 0;
  /// Merges statistics that were accumulated against `normalizers()`. May overwrite `increment`.
  virtual void merge(std::span<double> increment) = 0;

  /// Ends a round in which this worker took `steps` steps. Returns the run's total, and whether
  /// this worker (in lock-step, any worker) wants a sync point.
  virtual Advance advance(std::int64_t steps, bool wants_sync_point) = 0;
  /// The run's total steps. At a sync point, every worker sees the same number.
  virtual std::int64_t step() const = 0;

  Counters counters;
  /// Multiplies the learning rate in `apply`. In lock-step, every worker must set the same.
  double lr_scale = 1;
};

/// What a sync strategy needs from one worker.
struct WorkerContext {
  std::size_t index;  // Within this process.
  Heartbeat& heartbeat;
  PhaseClock& clock;
  ThreadPool& threads = ThreadPool::serial();
};

/// A strategy's state within one process. None of it is ever saved.
class SyncGroup {
 public:
  virtual ~SyncGroup() = default;
  virtual std::unique_ptr<Sync> join(WorkerContext worker) = 0;
};

struct SyncContext {
  Model& model;
  Communicator& communicator;
  Progress start;
};

}  // namespace rltrain
