#pragma once

#include <atomic>
#include <deque>

#include "train/collect/collector_hook.hpp"
#include "train/collect/experience_source.hpp"
#include "train/collect/player.hpp"
#include "train/collect/round_limit.hpp"

namespace rltrain {

/// Steps one worker's environments with its policies. A round's length counts turns. A step that is
/// still open as the round ends, because its agent's next turn has not come, joins a later round.
class Collector final : public ExperienceSource {
 public:
  /// `worker` counts over all ranks.
  Collector(const Plan& plan, std::size_t worker, WorkerContext context, Recorder& recorder,
            const HookFactory& make_hook = {});

  std::size_t collect(const Round& round) override;
  const Rollout& rollout(std::size_t policy) const override { return runner_.rollout(policy); }
  Goals* goals() override { return runner_.environment().goals(); }
  std::int64_t preemptions() const override { return limit_.preemptions(); }
  double recent_return() const override { return recent_return_.load(std::memory_order_relaxed); }

  /// If the environment's state cannot be restored, loading starts new episodes.
  void persist(const Archive& archive) override;
  void interrupt() override { is_interrupted_ = true; }
  std::string restart_cause() const override { return restart_cause_; }
  void set_loan(EnvLoan loan) override;
  bool is_between_episodes() const override {
    return owes_restart_ || runner_.is_between_episodes();
  }
  /// Starts new episodes. Their seeds depend on `steps`, so they do not repeat the run's first.
  void restart_episodes(std::int64_t steps) {
    start_episodes(seed_ / "resumed" / static_cast<std::uint64_t>(steps));
  }

 private:
  void declare_metrics();
  void persist_interrupted(const Archive& archive);
  void start_episodes(Seed seed);
  void set_progress(Progress progress);
  /// Returns the number of agent steps in the turn.
  std::size_t take_turn(const Round& round);
  void record(const Runner::Episode& episode);

  const Plan& plan_;
  Seed seed_;
  Recorder& recorder_;
  PhaseClock& clock_;
  EnvRoles roles_;  // Who acts in each copy.
  Runner runner_;
  std::deque<Player> players_;  // By policy.
  std::unique_ptr<CollectorHook> hook_;
  RoundLimit limit_;
  Progress progress_;  // The progress last given to the environment.

  bool is_interrupted_ = false;
  std::string restart_cause_;
  bool is_loan_wanted_ = false;
  bool owes_restart_ = false;  // An evaluation has used the copy since the last round.

  Recorder::Metric episode_return_, episode_length_;
  std::vector<Recorder::Metric> policy_returns_;  // Empty unless the policies have names.
  std::vector<std::pair<std::string, Recorder::Metric>> env_metrics_;
  std::vector<std::pair<Schedule, Recorder::Metric>> curriculum_;
  std::atomic<double> recent_return_ = std::numeric_limits<double>::quiet_NaN();

  // Timing every turn would be slow, so a sample of turns estimates how the time divides between
  // the actor and the environment.
  std::size_t turns_taken_ = 0;
  double timed_predict_ = 0;
  double timed_env_ = 0;
};

}  // namespace rltrain
