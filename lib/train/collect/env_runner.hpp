#pragma once

#include <memory>
#include <vector>

#include "algo/algorithm.hpp"
#include "env/step_validator.hpp"
#include "env/watched_calls.hpp"

namespace rltrain {

/// Lets an actor drive a batch of environments, one step at a time, into a rollout. Training and
/// evaluation both go through here, so a policy acts the same in each.
class EnvRunner {
 public:
  struct Episode {
    std::size_t env_index;
    double total_reward;
    double length;
  };

  /// `id` names the environment in errors.
  EnvRunner(std::unique_ptr<Environment> environment, std::string id, std::size_t num_envs,
            Heartbeat& heartbeat);

  Environment& environment() const { return *environment_; }
  const Spaces& spaces() const { return environment_->spaces(); }

  /// Seeds one environment of the batch and its action sampling, and starts an episode. If `item`
  /// is set, the episode is that item of the dataset.
  void reset(std::size_t env_index, Seed seed, std::optional<std::size_t> item = std::nullopt);
  /// The seed that `reset` passes to the environment.
  static Seed environment_seed(Seed seed) { return seed / "environment"; }
  /// The stream that `reset` gives the actor.
  static Random action_random(Seed seed) { return Random(seed / "actions"); }
  /// Whether the environment's episode has yet to take a step.
  bool is_at_start(std::size_t env_index) const { return lengths_[env_index] == 0; }
  /// Adds a time step to the rollout, and has `actor` fill in its actions.
  void choose_actions(Actor& actor, const ParameterView& parameters,
                      const Preprocessor& preprocessor, Progress progress = {});
  /// Takes those actions in the active environments. Returns the episodes that ended, valid until
  /// the next call.
  std::span<const Episode> step();

  /// The metrics that environment `env_index` reports for the episode that it has just ended.
  Value metrics(std::size_t env_index);

  /// Whether the environments can save their state. If not, `persist` omits the episodes in
  /// progress.
  bool can_save() const { return environment_->can_save(); }
  std::int64_t steps() const { return calls_.steps; }
  void persist(const Archive& archive);

  Rollout rollout;
  std::vector<std::uint8_t> active;
  /// Counts the steps of DoneType::reset and DoneType::abandoned, for the caller to clear.
  std::size_t void_steps = 0;

 private:
  std::unique_ptr<Environment> environment_;
  StepValidator validator_;
  WatchedCalls calls_;
  std::vector<Random> randoms_;
  std::vector<double> total_rewards_;
  std::vector<double> lengths_;

  Rollout::Step current_step_;
  MatrixBuffer inputs_;
  MatrixBuffer env_actions_;
  MatrixBuffer final_observations_;
  std::vector<Episode> ended_;
};

}  // namespace rltrain
