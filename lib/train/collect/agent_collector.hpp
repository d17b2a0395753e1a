#pragma once

#include "env/value_ranges.hpp"
#include "train/collect/collector.hpp"
#include "train/collect/matchmaker.hpp"

namespace rltrain {

/// Collects from an environment of several agents. A round's length counts turns, and each policy's
/// rollout has a column for each of its agents in each copy. A step that is still open as the round
/// ends, because its agent's next turn has not come, belongs to a later round.
class AgentCollector final : public Collector {
 public:
  /// `worker` counts over all ranks. `pool` is null without self-play.
  AgentCollector(const Plan& plan, std::size_t worker, WorkerContext context, Recorder& recorder,
                 OpponentPool* pool);

  const Rollout& rollout(std::size_t policy) const override { return teams_[policy].rollout; }
  Goals* goals() override { return nullptr; }
  void persist(const Archive& archive) override;
  bool resumes_exactly() const override { return runner_.environment().can_save(); }

 private:
  /// One policy's agents.
  struct Team {
    const PolicyPlan& policy;
    Player player;
    Rollout rollout;
    std::optional<Recorder::Metric> episode_return;  // If it has a name.
    ValueRanges ranges;
  };
  /// A column of a team's rollout.
  struct Column {
    std::size_t team, index;
  };

  void start_episodes(Seed seed) override;
  void start_round(Progress progress) override;
  void choose_actions(const Round& round) override;
  void take_actions() override;
  std::size_t end_round() override { return steps_; }

  bool learns(std::size_t seat) const { return !matchmaker_ || !matchmaker_->is_opponent(seat); }
  void record(const AgentRunner::Episode& episode);
  void watch_ranges(Team& team, const Transition& step);

  AgentRunner runner_;
  std::deque<Team> teams_;
  std::vector<Column> columns_;  // By seat.
  std::optional<Matchmaker> matchmaker_;
  std::size_t steps_ = 0;  // In this round.
  std::size_t steps_to_watch_;
};

}  // namespace rltrain
