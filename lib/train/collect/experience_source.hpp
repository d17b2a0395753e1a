#pragma once

#include <functional>
#include <memory>

#include "metrics/recorder.hpp"
#include "rl/goals.hpp"
#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"
#include "sync/sync.hpp"

namespace rltrain {

/// A policy that is being trained, as one worker has it in this round.
struct LivePolicy {
  Sync& sync;
  const Preprocessor& preprocessor;
};

/// Where a worker's learners get their experience. A `Collector` steps environments for them.
class ExperienceSource {
 public:
  virtual ~ExperienceSource() = default;

  /// Gets the next round's experience, for each of the plan's policies. Returns what the round adds
  /// to the run's steps.
  virtual std::size_t collect(std::span<const LivePolicy> policies) = 0;
  /// One policy's share of that, which may be empty.
  virtual const Rollout& rollout(std::size_t policy) const = 0;
  /// Null unless the algorithm relabels goals.
  virtual Goals* goals() = 0;

  virtual void persist(const Archive& archive) = 0;
  /// Whether it continues after a resume just as it would have without one.
  virtual bool resumes_exactly() const = 0;

  /// How many rollouts were ended early so that other workers need not wait.
  virtual std::int64_t preemptions() const = 0;
  /// A moving average of episode returns, for the progress bar; NaN if there is none. Any thread
  /// may call this.
  virtual double recent_return() const = 0;
};

/// Makes a worker's source, which may declare metrics in the worker's recorder.
using SourceFactory = std::function<std::unique_ptr<ExperienceSource>(WorkerContext, Recorder&)>;

}  // namespace rltrain
