// The only way from a gradient to the parameters. An algorithm sees this and nothing of how
// workers are coordinated, so any algorithm runs under any strategy.
#pragma once

#include <memory>
#include <span>

#include "base/heartbeat.hpp"
#include "metrics/phase_clock.hpp"
#include "optim/optimizer.hpp"
#include "rl/running_mean_std.hpp"
#include "sync/communicator.hpp"

namespace rltrain {

/// What the workers of one process train together.
struct Model {
  Floats parameters;
  Normalizers normalizers;
  Optimizer optimizer;
  /// Mirrors the parameters, for an algorithm with target networks.
  Floats targets{};

  /// Moves the targets in `range` this share of the way to the parameters.
  void polyak_update(Range range, double share) {
    simd::kernels().polyak_update(static_cast<float>(share), range.of(parameters).data(),
                                  range.of(targets));
  }
};

/// One worker's end of a sync strategy. In lock-step, every worker must make the same calls in the
/// same order, `preempts` aside.
class Sync {
 public:
  struct Counters {
    std::int64_t updates = 0;
    /// Over all updates: how many of other workers' came between reading the parameters and
    /// stepping them.
    std::int64_t staleness = 0;
  };

  struct Advance {
    std::int64_t step;
    bool wants_sync_point;
  };

  virtual ~Sync() = default;

  /// Starts a round with the latest parameters and targets.
  virtual void refresh() = 0;
  /// They change only inside `refresh` and `apply`.
  virtual ParameterView parameters() const = 0;
  /// They change only inside `refresh` and `polyak_update`.
  virtual ParameterView targets() const = 0;
  /// They change only inside `merge`.
  virtual const Normalizers& normalizers() const = 0;
  /// As of the start of this round.
  virtual Progress progress() const = 0;

  /// Whether a rollout that has this share of its steps should end now, for the others' sake.
  virtual bool preempts(double share_done) = 0;
  virtual void end_rollout() = 0;

  /// Steps `group` with a gradient that is the mean over `samples`, which may be none. `gradient`
  /// mirrors the whole parameter buffer. Returns the norm, before clipping, of what was applied.
  virtual double apply(std::size_t group, std::span<const float> gradient, std::size_t samples) = 0;
  /// The number, within its group and from 1, of the update that `apply` last made. Outside
  /// lock-step, each number goes to one worker.
  virtual std::int64_t latest_update() const = 0;
  /// Moves the group's targets this share of the way to its parameters.
  virtual void polyak_update(std::size_t group, double share) = 0;
  /// Sums over the workers that share each update, so that they decide alike.
  virtual void sum(std::span<double> values) = 0;
  /// Adds an increment that was tallied against `normalizers`, and may overwrite it.
  virtual void merge(std::span<double> increment) = 0;

  /// Ends a round of `steps`. Returns the run's total, and whether this worker, or in lock-step
  /// any, wants to meet.
  virtual Advance advance(std::int64_t steps, bool wants_sync_point) = 0;
  /// The run's total. The same for all workers while they meet.
  virtual std::int64_t step() const = 0;

  Counters counters;
};

/// What a strategy has of one worker.
struct WorkerContext {
  std::size_t index;  // Within this process.
  Heartbeat& heartbeat;
  PhaseClock& clock;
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
