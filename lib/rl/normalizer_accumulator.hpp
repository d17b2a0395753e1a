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

  /// Valid until the next call.
  std::span<double> accumulate(const Rollout& rollout, const Normalizers& centre);
  void persist(const Archive& archive) { archive.array("discounted_returns", returns_); }

 private:
  PreprocessOptions options_;
  double gamma_;
  std::vector<double> returns_;  // Of each environment's episode so far, older rewards discounted.
  std::vector<double> increment_;
};

}  // namespace rltrain
