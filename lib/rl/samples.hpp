#pragma once

#include <vector>

#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// A rollout's steps, preprocessed and without gaps: slot after slot, each in order of time. A
/// slot's last step counts as truncated unless its episode ended there, since the mathematics is
/// the same.
struct Samples {
  MatrixBuffer observations;
  MatrixBuffer actions;
  std::vector<float> log_probabilities;
  std::vector<float> rewards;
  std::vector<Ending> endings;
  /// The observation after each truncated step, in order.
  MatrixBuffer final_observations;

  void gather(const Rollout& rollout, const Preprocessor& preprocessor);
  std::size_t size() const { return rewards.size(); }
};

}  // namespace rltrain
