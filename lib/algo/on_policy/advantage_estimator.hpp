#pragma once

#include <vector>

#include "algo/on_policy/minibatch.hpp"
#include "algo/on_policy/on_policy.hpp"

namespace rltrain {

/// What a round's samples should teach the policy and the value.
class AdvantageEstimator {
 public:
  AdvantageEstimator(const OnPolicyOptions& options, const LearnerContext& context,
                     const Samples& samples);

  /// Fills `values` with the critic's.
  void evaluate();
  /// Fills `advantages` and `returns`, given `values`.
  void estimate();

  /// Each for every sample.
  std::vector<float> values;
  std::vector<float> advantages;
  std::vector<float> returns;

 private:
  void evaluate_finals();
  void normalize_advantages();
  void record_explained_variance();

  const OnPolicyOptions& options_;
  const Samples& samples_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric explained_variance_;
  std::unique_ptr<Network> critic_;
  Minibatch batch_{samples_};
  std::vector<float> final_values_;
  std::vector<std::uint8_t> no_starts_;
};

}  // namespace rltrain
