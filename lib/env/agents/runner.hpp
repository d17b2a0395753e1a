#pragma once

#include "base/archive.hpp"
#include "base/function_ref.hpp"
#include "env/agents/environment.hpp"
#include "env/step_validator.hpp"
#include "env/watched_calls.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// Takes a multi-agent batch through its turns, and makes each agent's own steps of them. A step
/// runs from one of the agent's actions to its next turn or its end, and its reward is the sum of
/// those in between. A reward before the agent's first action counts only towards its return.
class AgentRunner {
 public:
  /// An action as a policy chose it.
  struct Choice {
    std::span<const float> action;
    float log_probability = 0;
    std::uint64_t seed = 0;
    /// If set, -1 and 1 stand for the bounds in these spaces.
    const Spaces* rescaled_to = nullptr;
  };
  struct Step {
    std::size_t seat;
    /// Unless it goes on or is truncated, its next observation is just the last one again.
    Decision decision;
  };
  struct Episode {
    std::size_t env_index;
    double length;                    // In turns.
    std::span<const double> returns;  // By agent; NaN for one that took no part.
  };

  /// `id` names the environment in errors.
  AgentRunner(std::unique_ptr<MultiAgentEnvironment> environment, std::string id,
              std::size_t num_envs, Heartbeat& heartbeat);

  MultiAgentEnvironment& environment() const { return *environment_; }
  const Agents& agents() const { return environment_->agents(); }
  std::size_t num_envs() const { return turn_.active.size(); }
  std::size_t seat_count() const { return turn_.has_turn.size(); }
  std::size_t seat(std::size_t env_index, std::size_t agent) const {
    return env_index * turn_.agent_count + agent;
  }
  std::size_t env_of(std::size_t seat) const { return seat / turn_.agent_count; }
  std::size_t agent_of(std::size_t seat) const { return seat % turn_.agent_count; }
  /// By copy: whether it takes its turns.
  std::span<std::uint8_t> active() { return turn_.active; }

  /// Seeds one copy and its agents' action sampling, and starts an episode.
  void reset(std::size_t env_index, Seed seed);

  /// Whether the next `step` needs a choice for this seat.
  bool must_act(std::size_t seat) const {
    return turn_.has_turn[seat] != 0 && turn_.active[env_of(seat)] != 0;
  }
  std::span<const float> observation(std::size_t seat) const {
    return turn_.observations.view().row(seat).first(rules_[agent_of(seat)]->layout.width);
  }
  std::span<const float> action_mask(std::size_t seat) const {
    return rules_[agent_of(seat)]->layout.mask.of(observation(seat));
  }
  /// Whether the agent has not acted since it joined.
  bool is_at_start(std::size_t seat) const { return is_at_start_[seat] != 0; }
  Random& random(std::size_t seat) { return randoms_[seat]; }
  void choose(std::size_t seat, const Choice& choice);
  void choose_at_random(std::size_t seat);

  /// Takes a turn in the active copies. Returns how many agents acted.
  std::size_t step();
  /// The same, after a random choice for each of them.
  std::size_t step_at_random();
  /// The steps and the episodes that this turn completed, valid until the next choice.
  std::span<const Step> completed_steps() const { return completed_; }
  std::span<const Episode> ended_episodes() const { return ended_; }
  /// The metrics that a copy reports for the episode that it has just ended.
  Value metrics(std::size_t env_index);

  std::int64_t turns() const { return calls_.steps; }
  /// If the environment cannot save its state, this omits the episodes in progress.
  void persist(const Archive& archive);

 private:
  /// What follows from one agent's spaces.
  struct Rules {
    RowLayout layout;
    std::size_t action_width;
    StepValidator validator;
  };
  /// For each seat, the step that its latest action began.
  struct OpenSteps {
    std::vector<std::uint8_t> is_open, starts;
    MatrixBuffer observations, actions;
    std::vector<float> log_probabilities;
    std::vector<std::uint64_t> seeds;
    std::vector<double> rewards;
  };

  Range seats_of(std::size_t env_index) const { return {seat(env_index, 0), turn_.agent_count}; }
  void validate(std::size_t env_index) const;
  void take_results(std::size_t seat);
  std::span<const float> final_observation(std::size_t seat);
  void end_episode(std::size_t env_index);

  std::unique_ptr<MultiAgentEnvironment> environment_;
  WatchedCalls calls_;
  std::vector<std::shared_ptr<const Rules>> rules_;  // By agent.
  TurnBuffers turn_;
  OpenSteps open_;
  std::vector<Random> randoms_;
  std::vector<std::uint8_t> is_at_start_, has_taken_part_;
  std::vector<double> returns_, ended_returns_;
  std::vector<double> lengths_;  // By copy.
  std::vector<Step> completed_;
  std::vector<Episode> ended_;
};

/// The mean of the returns that are not NaN, of the agents for which `counts` holds. NaN if there
/// is none.
double mean_return(const AgentRunner::Episode& episode, FunctionRef<bool(std::size_t)> counts);

/// In a two-player game, the agent's return less the other's. One that took no part has 0.
double lead_of(std::size_t agent, const AgentRunner::Episode& episode);

}  // namespace rltrain
