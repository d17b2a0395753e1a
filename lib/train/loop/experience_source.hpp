#pragma once

#include <functional>
#include <memory>

#include "metrics/recorder.hpp"
#include "rl/goals.hpp"
#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"
#include "sync/sync.hpp"

namespace rltrain {

/// Where a worker's learner gets its experience. `Collector` steps environments for it.
class ExperienceSource {
 public:
  virtual ~ExperienceSource() = default;

  /// The next round's experience, valid until the next call.
  virtual const Rollout& next(Sync& sync, const Preprocessor& preprocessor) = 0;
  /// What the round with this experience adds to the run's steps.
  virtual std::size_t steps_in(const Rollout& rollout) const { return rollout.step_count(); }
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
