#pragma once

#include <functional>
#include <memory>

#include "metrics/recorder.hpp"
#include "rl/goals.hpp"
#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"
#include "sync/sync.hpp"
#include "train/collect/actor_stats.hpp"

namespace rltrain {

/// A policy that is being trained, as one worker has it in this round.
struct LivePolicy {
  ParameterView parameters;
  const Preprocessor& preprocessor;
};

/// The policies and the progress that a source collects one round with.
struct Round {
  std::span<const LivePolicy> policies;
  Progress progress;
  Sync* peers = nullptr;  // For pre-emption. Null if no other worker waits for this rollout.
};

/// Under `eval.share_env`: whether an evaluation waits for the training copy, or has just used it.
enum class EnvLoan { none, wanted, taken };

/// Where a worker's learners get their experience. A `Collector` steps environments for them.
class ExperienceSource {
 public:
  virtual ~ExperienceSource() = default;

  /// Gets the next round's experience, for each of the plan's policies. Returns what the round adds
  /// to the run's steps.
  virtual std::size_t collect(const Round& round) = 0;
  /// Called before each sync point. Waits until all background work has stopped.
  virtual void settle() {}
  /// One policy's experience from the latest `collect`. It may be empty.
  virtual const Rollout& rollout(std::size_t policy) const = 0;
  /// Null unless the algorithm relabels goals.
  virtual Goals* goals() = 0;

  virtual void persist(const Archive& archive) = 0;
  /// A failure has cut a round short. Loading what `persist` then saves starts new episodes.
  virtual void interrupt() {}
  /// Why loading has started new episodes. Empty if it has not.
  virtual std::string restart_cause() const { return ""; }

  /// While the loan is wanted, a round may end early, with an episode. Once it has been taken, the
  /// next round starts a new episode.
  virtual void set_loan(EnvLoan) {}
  virtual bool is_between_episodes() const { return true; }

  /// How many rollouts were ended early so that other workers need not wait.
  virtual std::int64_t preemptions() const { return 0; }
  /// The stats of the source's actor threads. Empty if it has none.
  virtual std::vector<ActorStats> actor_stats() const { return {}; }
  /// A moving average of episode returns, for the progress bar; NaN if there is none. Any thread
  /// may call this.
  virtual double recent_return() const = 0;
};

/// Makes a worker's source, which may declare metrics in the worker's recorder.
using SourceFactory = std::function<std::unique_ptr<ExperienceSource>(WorkerContext, Recorder&)>;

}  // namespace rltrain
