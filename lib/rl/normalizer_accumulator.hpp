#pragma once

#include <span>
#include <vector>

#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// Turns one worker's rollouts into increments for the normalisers.
class NormalizerAccumulator {
 public:
  NormalizerAccumulator(const PreprocessOptions& options, double gamma, std::size_t num_envs)
      : options_(options), gamma_(gamma), returns_(num_envs) {}

  /// Returns the rollout's increment relative to `reference`. It is valid until the next call.
  std::span<double> accumulate(const Rollout& rollout, const Normalizers& reference);
  /// Adds one step to an increment of `reference.increment_size()` numbers.
  void accumulate(std::size_t env_index, const Transition& step, const Normalizers& reference,
                  std::span<double> increment);
  void persist(const Archive& archive) { archive.array("discounted_returns", returns_); }

 private:
  /// Returns the environment's discounted return after a step.
  float add_reward(std::size_t env_index, bool starts, double reward);
  /// Takes the place of `add_reward` for a categorical critic. `excess` ends the increment.
  void raise_bound(std::size_t env_index, double reward, DoneType done, double bound,
                   double& excess);

  PreprocessOptions options_;
  double gamma_;
  std::vector<double> returns_;  // Each environment's running return: R ← γ R + reward.
  std::vector<double> increment_;
  std::vector<float> discounted_;
};

}  // namespace rltrain
