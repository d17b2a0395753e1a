#pragma once

#include <memory>
#include <vector>

#include "algo/algorithm.hpp"
#include "env/step_validator.hpp"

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

  /// Seeds the environment's environment and its actions, and starts an episode: that of `item`, if
  /// set.
  void reset(std::size_t env_index, Seed seed, std::optional<std::size_t> item = std::nullopt);
  /// What the environment gets of that seed.
  static Seed environment_seed(Seed seed) { return seed / "environment"; }
  /// Adds a moment to the rollout, and chooses its actions.
  void decide(Actor& actor, const ParameterView& parameters, const Preprocessor& preprocessor,
              Progress progress = {});
  /// Takes those actions in the active environments. Returns the episodes that end, until the next
  /// call.
  std::span<const Episode> step();

  /// The environment's own, of the episode that the environment has just ended.
  Value metrics(std::size_t env_index);

  /// If not, `persist` leaves the episodes out.
  bool can_save() const { return environment_->can_save(); }
  std::int64_t steps() const { return steps_; }
  void persist(const Archive& archive);

  Rollout rollout;
  std::vector<std::uint8_t> active;

 private:
  /// Calls into the environment, so that a failure or a stall there names it and the step.
  template <class Call>
  void visit(const char* occasion, Call call);

  std::unique_ptr<Environment> environment_;
  std::string id_;
  StepValidator validator_;
  Heartbeat& heartbeat_;
  std::int64_t steps_ = 0;  // Of the batch.
  std::vector<Random> randoms_;
  std::vector<double> total_rewards_;
  std::vector<double> lengths_;

  Rollout::Step moment_;
  MatrixBuffer inputs_;
  MatrixBuffer actual_actions_;
  MatrixBuffer final_observations_;
  std::vector<Episode> ended_;
};

}  // namespace rltrain
