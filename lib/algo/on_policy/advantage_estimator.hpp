#pragma once

#include <vector>

#include "algo/minibatch.hpp"
#include "algo/on_policy/options.hpp"

namespace rltrain {

/// Computes GAE advantages and returns for a round's samples.
class AdvantageEstimator {
 public:
  AdvantageEstimator(const OnPolicyOptions& options, const LearnerContext& context,
                     const Samples& samples);

  /// Fills `values` by running the critic on every sample.
  void predict_values();
  /// Fills `advantages` and `returns`, given `values`.
  void estimate();

  /// One element for each sample.
  std::vector<float> values;
  std::vector<float> advantages;
  std::vector<float> returns;

 private:
  void predict_final_values();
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
