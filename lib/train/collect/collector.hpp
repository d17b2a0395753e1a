#pragma once

#include <atomic>
#include <limits>

#include "base/function_ref.hpp"
#include "train/collect/experience_source.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Steps one worker's environments with its policies: `rollout` steps or `rollout_episodes`
/// episodes of each in a round, unless the round is pre-empted. A subclass knows the kind of
/// environment.
class Collector : public ExperienceSource {
 public:
  std::size_t collect(const Round& round) final;
  std::int64_t preemptions() const final { return preemptions_; }
  double recent_return() const final { return recent_return_.load(std::memory_order_relaxed); }

  /// If the environment cannot save its state, loading starts new episodes.
  void persist(const Archive& archive) override;
  /// Starts new episodes, which `steps` into the run are others than at its start.
  void restart_episodes(std::int64_t steps) {
    start_episodes(seed_ / "resumed" / static_cast<std::uint64_t>(steps));
  }

 protected:
  /// `worker` counts over all ranks.
  Collector(const Plan& plan, std::size_t worker, std::size_t num_envs, PhaseClock& clock,
            Recorder& recorder);

  virtual void start_episodes(Seed seed) = 0;
  /// Empties the rollouts, and makes every environment active.
  virtual void start_round(Progress progress) = 0;
  virtual void choose_actions(const Round& round) = 0;
  virtual void take_actions() = 0;
  /// Whether the round has what a learner needs, so that it may end.
  virtual bool may_end_round() const { return true; }
  /// Returns the round's steps.
  virtual std::size_t end_round() = 0;

  /// Counts an episode that has ended. Returns whether its environment must now wait for the next
  /// round.
  bool completes_round(std::size_t env_index);
  /// `metrics` gives those that the environment reports.
  void record_episode(double total_reward, double length, FunctionRef<Value()> metrics);

  Seed seed_;
  Recorder& recorder_;

 private:
  void step(const Round& round);
  bool is_round_over(std::size_t duration, Sync* peers);

  const AlgorithmOptions& algorithm_;
  PhaseClock& clock_;
  Recorder::Metric episode_return_, episode_length_;
  std::vector<std::pair<std::string, Recorder::Metric>> env_metrics_;

  std::vector<std::size_t> episodes_;  // Episodes finished this round, by environment.
  std::size_t waiting_envs_ = 0;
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
