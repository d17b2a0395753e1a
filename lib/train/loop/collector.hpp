#pragma once

#include <atomic>
#include <limits>

#include "train/loop/env_runner.hpp"
#include "train/loop/experience_source.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Steps one worker's environments with its policy: `rollout` steps or `rollout_episodes` episodes
/// of each in a round, unless the round is pre-empted.
class Collector final : public ExperienceSource {
 public:
  /// `worker` counts over all ranks.
  Collector(const Plan& plan, std::size_t worker, WorkerContext context, Recorder& recorder);

  const Rollout& next(Sync& sync, const Preprocessor& preprocessor) override;

  /// If the environment cannot save its state, loading starts new episodes.
  void persist(const Archive& archive) override;
  bool resumes_exactly() const override { return runner_.can_save(); }

  std::int64_t preemptions() const override { return preemptions_; }
  double recent_return() const override { return recent_return_.load(std::memory_order_relaxed); }

 private:
  void start_episodes(Seed seed);
  /// Returns how many environments have all their episodes as of this step.
  std::size_t step(const Sync& sync, const Preprocessor& preprocessor);
  void record(const EnvRunner::Episode& episode);

  const AlgorithmOptions& algorithm_;
  EnvRoles roles_;
  Seed seed_;
  WorkerContext context_;
  Recorder& recorder_;
  Recorder::Metric episode_return_, episode_length_;
  EnvRunner runner_;
  std::unique_ptr<Actor> actor_;

  std::vector<std::size_t> episodes_;  // Of each environment, in this round.
  std::size_t longest_episode_;
  /// What pre-emption measures a rollout against. With `rollout_episodes` that is the last whole
  /// one, so the first is never cut.
  std::size_t usual_duration_;
  bool was_cut_ = false;  // If so, the next rollout starts in mid-episode and is not whole either.
  std::int64_t preemptions_ = 0;
  std::atomic<double> recent_return_ = std::numeric_limits<double>::quiet_NaN();

  // Reading the clock twice in every step would show, so some steps tell how the time divides.
  std::size_t steps_taken_ = 0;
  double timed_predict_ = 0;
  double timed_env_ = 0;
};

}  // namespace rltrain
