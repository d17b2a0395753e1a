#pragma once

#include <memory>
#include <vector>

#include "algo/rule.hpp"
#include "env/environment.hpp"

namespace rltrain {

/// Lets an actor drive a batch of environments, one step at a time, into a rollout. Training and
/// evaluation both go through here, so a policy acts the same in each.
class Stepper {
 public:
  struct Episode {
    std::size_t slot;
    double total_reward;
    double length;
  };

  /// `id` names the environment in errors.
  Stepper(std::unique_ptr<Environment> environment, std::string id, std::size_t slots);

  const Spaces& spaces() const { return environment_->spaces(); }

  /// Seeds the slot's environment and its actions, and starts an episode.
  void reset(std::size_t slot, Seed seed);
  /// Adds a moment to the rollout, and chooses its actions.
  void decide(Actor& actor, const ParameterView& parameters, const Preprocessor& preprocessor);
  /// Takes those actions in the active slots. Returns the episodes that end, until the next call.
  std::span<const Episode> step();

  void persist(const Archive& archive);

  Rollout rollout;
  std::vector<std::uint8_t> active;

 private:
  std::unique_ptr<Environment> environment_;
  std::string id_;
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
