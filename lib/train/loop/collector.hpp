#pragma once

#include <atomic>
#include <limits>

#include "train/loop/back_translator.hpp"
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
  Goals* goals() override { return runner_.environment().goals(); }

  /// If the environment cannot save its state, loading starts new episodes.
  void persist(const Archive& archive) override;
  bool resumes_exactly() const override { return runner_.can_save(); }

  std::int64_t preemptions() const override { return preemptions_; }
  double recent_return() const override { return recent_return_.load(std::memory_order_relaxed); }

 private:
  void start_episodes(Seed seed);
  void set_progress(Progress progress);
  /// Steps all active environments. Returns how many of them just completed `rollout_episodes`.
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
  std::optional<BackTranslator> back_translator_;
  Recorder::Metric generated_return_{};  // Only with a back-translator.
  std::vector<std::pair<std::string, Recorder::Metric>> env_metrics_;
  std::vector<std::pair<Schedule, Recorder::Metric>> curriculum_;
  Progress progress_;  // As the environment was last told.

  std::vector<std::size_t> episodes_;  // Episodes finished this round, by environment.
  std::size_t max_episode_steps_;
  /// The rollout length that pre-emption measures progress against. With `rollout_episodes` it is
  /// that of the last complete rollout, so the first rollout is never pre-empted.
  std::size_t expected_duration_;
  /// After a pre-emption the next rollout starts in mid-episode, so it is not complete either.
  bool was_preempted_ = false;
  std::int64_t preemptions_ = 0;
  std::atomic<double> recent_return_ = std::numeric_limits<double>::quiet_NaN();

  // Timing every step would be slow, so a sample of steps estimates how the time divides between
  // the actor and the environment.
  std::size_t steps_taken_ = 0;
  double timed_predict_ = 0;
  double timed_env_ = 0;
};

}  // namespace rltrain
