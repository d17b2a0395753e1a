#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/function_ref.hpp"
#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"
#include "env/watched_calls.hpp"
#include "rl/rollout.hpp"
#include "rl/spaces/action_scale.hpp"

namespace rltrain {

/// The indices of agents with equal spaces. A team's steps go into one rollout.
using Team = std::vector<std::size_t>;

/// Takes a batch through its turns, and records each agent's steps in its team's rollout. Training,
/// evaluation and `check` all go through here.
///
/// A step runs from an agent's action to its next turn or its end, and its reward is the sum of the
/// rewards in between. Until then it is open, and waits outside the rollout. A reward before an
/// agent's first action counts only towards its return.
///
/// With one agent no step is ever open, so the environment writes straight into the rollout.
class Runner {
 public:
  struct Episode {
    std::size_t env_index;
    double length;                    // In turns.
    std::span<const double> returns;  // By agent; NaN for an agent that took no part.
  };

  /// `id` names the environment in errors. Without `teams`, agents with equal spaces form one.
  Runner(std::unique_ptr<Environment> environment, std::string id, std::size_t num_envs,
         Heartbeat& heartbeat, std::vector<Team> teams = {});

  Environment& environment() const { return *environment_; }
  const Agents& agents() const { return environment_->agents(); }
  std::size_t num_envs() const { return buffers_.active.size(); }
  std::size_t seat_count() const { return buffers_.has_turn.size(); }
  std::size_t seat(std::size_t env_index, std::size_t agent) const {
    return env_index * buffers_.agent_count + agent;
  }
  std::size_t env_of(std::size_t seat) const { return seat / buffers_.agent_count; }
  std::size_t agent_of(std::size_t seat) const { return seat % buffers_.agent_count; }

  /// By copy: whether the copy takes turns.
  std::span<std::uint8_t> active() { return buffers_.active; }
  /// By seat: whether the seat's steps go into the rollout.
  std::span<std::uint8_t> recorded() { return is_recorded_; }
  /// Adds a column to every step, for the caller to fill in after `choose`.
  template <class T>
  Column<T> declare(const std::string& name) {
    for (Rollout& rollout : rollouts_) rollout.columns.declare<T>(name);
    return open_steps_.declare<T>(name);
  }

  /// Seeds one copy and its agents' action sampling, and starts an episode. A non-null `episode` is
  /// given to Environment::select.
  void reset(std::size_t env_index, Seed seed, const Value& episode = {});
  /// What `reset` derives from its seed: for the environment, and for a single agent's actions.
  static Seed environment_seed(Seed seed) { return seed / "environment"; }
  static Seed action_seed(Seed seed) { return seed / "actions"; }

  /// Whether the next `step` needs a choice for this seat.
  bool must_act(std::size_t seat) const {
    return buffers_.has_turn[seat] != 0 && buffers_.active[env_of(seat)] != 0;
  }
  /// Whether the agent has not acted since it joined.
  bool is_at_start(std::size_t seat) const { return is_at_start_[seat] != 0; }
  std::span<const float> observation(std::size_t seat) const;
  /// The mask, the teacher's action or the `info` that came with the observation.
  std::span<const float> annotation(std::size_t seat, Role role) const {
    return rules_[agent_of(seat)]->layout[role].of(observation(seat));
  }
  /// Each seat's stream for sampling actions.
  std::span<Random> randoms() { return randoms_; }

  /// Gives the seat its action for the next `step`, in a policy's form.
  void choose(std::size_t seat, std::span<const float> action, const ActionScale& scale = {});
  void choose_at_random(std::size_t seat);
  /// A cell of the step that the seat's choice has just begun.
  template <class T>
  T& cell(Column<T> column, std::size_t seat) {
    if (!is_in_place()) return open_steps_[column].data[seat];
    Rollout& rollout = rollouts_.front();
    return rollout.columns[column].data[rollout.row_of(rollout.duration() - 1, seat)];
  }

  /// Whether there is one agent, so that a caller may choose for all seats without a copy: it
  /// writes its actions into `rows()`, and then calls `choose_all`.
  bool is_in_place() const { return buffers_.agent_count == 1; }
  const Rollout::Step& rows();
  void choose_all(const ActionScale& scale);

  /// Takes a turn in the active copies. Returns how many agents acted; with a single agent, void
  /// steps are not counted.
  std::size_t step();
  /// `step`, after a random choice for each seat that must act.
  std::size_t step_at_random();
  /// The episodes that the latest turn ended.
  std::span<const Episode> ended_episodes() const { return ended_; }
  /// The metrics that a copy reports for the episode that it has just ended.
  Value metrics(std::size_t env_index);
  std::int64_t turns() const { return calls_.steps; }

  /// The steps completed since `restart`. The rollout has one environment for each of the team's
  /// seats, ordered by copy and then by agent.
  const Rollout& rollout(std::size_t team) const { return rollouts_[team]; }
  std::size_t team_of(std::size_t seat) const { return places_[seat].team; }
  void restart();
  /// Prepares the rollouts for learning: see Rollout::drop_void_steps.
  void drop_void_steps();
  /// Visits the steps in all rollouts, and then restarts them.
  void drain(FunctionRef<void(std::size_t seat, const Transition&)> visit);

  /// Whether no copy has taken a turn of its current episode.
  bool is_between_episodes() const {
    return std::ranges::count(lengths_, 0) == std::ssize(lengths_);
  }

  /// If the environment cannot save its state, this omits the episodes in progress.
  void persist(const Archive& archive);
  /// The result of the last loading. Unless it is exact, each copy must be reset.
  const Restoration& restoration() const { return restoration_; }

 private:
  /// The layout and the validator for one agent's spaces.
  struct Rules {
    RowLayout layout;
    std::size_t action_width;
    StepValidator validator;
  };
  /// Where a seat's steps go.
  struct Place {
    std::size_t team, index;
  };

  /// The rows where the environment wrote the observations to act on next.
  Matrix latest_observations();
  /// Several rows are only for a single agent, whose actions fill the buffer's rows.
  void send(std::size_t first_seat, ConstMatrix actions, const ActionScale& scale);
  void validate(std::size_t env_index, const BatchStep& step) const;
  std::size_t record_in_place(const BatchStep& step);
  void record_open_steps(const BatchStep& step);
  void close_step(std::size_t seat, const BatchStep& step);
  void persist_states(const Archive& archive);

  std::unique_ptr<Environment> environment_;
  WatchedCalls calls_;
  std::vector<std::shared_ptr<Rules>> rules_;  // By agent.
  StepBuffers buffers_;
  std::vector<Rollout> rollouts_;      // By team.
  std::optional<Rollout::Step> rows_;  // In place: the time step that is being chosen.
  bool has_void_steps_ = false;
  std::vector<double> lengths_;  // By copy.
  std::vector<Episode> ended_;
  Restoration restoration_;

  // By seat.
  std::vector<Place> places_;
  std::vector<Random> randoms_;
  std::vector<std::uint8_t> is_recorded_, is_at_start_, has_taken_part_, is_open_;
  std::vector<double> returns_, ended_returns_;
  Columns open_steps_;
};

/// The mean return of the agents that took part and satisfy `counts`. NaN if there are none.
double mean_return(
    const Runner::Episode& episode,
    FunctionRef<bool(std::size_t agent)> counts = [](std::size_t) { return true; });

/// In a two-player game, the agent's return minus its opponent's. An absent agent's return is 0.
double lead_of(std::size_t agent, const Runner::Episode& episode);

}  // namespace rltrain
