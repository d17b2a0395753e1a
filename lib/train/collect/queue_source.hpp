#pragma once

#include <deque>

#include "sync/round_queue.hpp"
#include "train/collect/collector.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

/// Makes the collector of the worker or actor with this index, which counts over all ranks.
using CollectorFactory =
    std::function<std::unique_ptr<Collector>(std::size_t index, WorkerContext, Recorder&)>;

/// The learner's source under `actor_learner`. A round's rollout joins all actors' rollouts side by
/// side. The actors collect it `rounds_ahead` rounds early, with a copy of the policy as it was
/// then.
class QueueSource final : public ExperienceSource {
 public:
  QueueSource(const Plan& plan, const Models& models, WorkerContext learner, Recorder& recorder,
              const CollectorFactory& make_collector);

  /// Throws ActorFailure once it needs a round that a failed actor did not fill.
  std::size_t collect(const Round& round) override;
  /// If an actor has failed, `persist` from then on leaves out the actors' state.
  void settle() override;
  const Rollout& rollout(std::size_t policy) const override { return (*rollouts_)[policy]; }
  Goals* goals() override { return goal_environment_ ? goal_environment_->goals() : nullptr; }

  void persist(const Archive& archive) override;
  void interrupt() override { has_lost_actor_ = true; }
  std::string restart_cause() const override;

  double recent_return() const override { return actors_.front().collector->recent_return(); }
  std::vector<ActorStats> actor_stats() const override { return stats_; }

  /// Each actor's thread calls this once. It returns after `close` or `fail`.
  void act(std::size_t actor);
  Heartbeat& heartbeat(std::size_t actor) { return actors_[actor].heartbeat; }
  void fail(std::size_t actor, const std::string& cause) { queue_.fail(actor, cause); }
  /// Ends the actors. Throws ActorFailure if one has failed in a round that was never needed.
  void close();

 private:
  struct ActorState {
    Heartbeat heartbeat;
    PhaseClock clock;
    Recorder recorder;
    std::unique_ptr<Collector> collector;
  };
  struct PolicyCopy {
    FlatBuffer parameters;
    Preprocessor preprocessor;
    std::int64_t updates = 0;
  };
  /// One actor's part of a round.
  struct Delivery {
    std::vector<Rollout> rollouts;  // For each policy.
    Recorder metrics;
    ActorStats stats;
  };
  struct QueuedRound {
    std::vector<PolicyCopy> policies;
    Progress progress;
    std::vector<Delivery> deliveries;
  };

  static std::deque<ActorState> make_actors(std::size_t count, const CollectorFactory& make);
  QueuedRound blank_round() const;
  void copy_policies(const Round& round, QueuedRound& queued) const;
  const QueuedRound& take_round();
  void record_lag(const QueuedRound& queued);
  void join_rollouts(const QueuedRound& queued);
  void persist(const Archive& archive, QueuedRound& queued) const;

  const Plan& plan_;
  const Models& models_;
  WorkerContext learner_;
  Recorder& recorder_;
  Recorder::Metric lag_{};
  std::deque<ActorState> actors_;
  std::vector<ActorStats> stats_;
  RoundQueue<QueuedRound> queue_;
  std::vector<Rollout> joined_;
  const std::vector<Rollout>* rollouts_ = &joined_;
  /// Only to relabel goals, since the actors' environments are busy meanwhile.
  std::unique_ptr<Environment> goal_environment_;
  bool has_lost_actor_ = false;
  bool has_restarted_actors_ = false;
};

}  // namespace rltrain
