#pragma once

#include <vector>

#include "algo/on_policy.hpp"
#include "rl/samples.hpp"

namespace rltrain {

/// What a round's samples should teach the policy and the value.
class Targets {
 public:
  Targets(const OnPolicyOptions& options, const LearnerContext& context);

  /// The critic's value of each row.
  void evaluate(ConstMatrix observations, std::vector<float>& values);
  /// Fills `advantages` and `returns`, given the critic's `values` of the samples.
  void estimate(const Samples& samples, std::span<const float> values);

  std::vector<float> advantages;
  std::vector<float> returns;

 private:
  void normalize_advantages();
  void record_explained_variance();

  const OnPolicyOptions& options_;
  Sync& sync_;
  Recorder& recorder_;
  Recorder::Metric explained_variance_;
  std::unique_ptr<Network> critic_;
  std::vector<float> final_values_;
};

}  // namespace rltrain
