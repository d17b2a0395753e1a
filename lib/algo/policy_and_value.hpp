#pragma once

#include <vector>

#include "algo/on_policy.hpp"
#include "rl/policy.hpp"

namespace rltrain {

/// Descends  policy loss + value_weight × value loss - entropy × mean entropy.  A rule calls
/// `forward`, computes its two losses and their slopes, and calls `descend`.
class PolicyAndValue {
 public:
  /// An element for each sample.
  struct Pass {
    std::span<const float> log_probabilities;
    std::span<const float> values;
    std::span<float>
        policy_slopes;              // For the rule to fill: of its policy loss, by log-probability.
    std::span<float> value_slopes;  // And of its value loss, by value.
  };

  struct Losses {
    double policy;
    double value;
  };

  PolicyAndValue(const OnPolicyOptions& options, const LearnerContext& context);

  /// The inputs must stay as they are until `descend`.
  Pass forward(const NetworkInputs& inputs);
  /// Throws Failure if a loss is not finite.
  void descend(Losses losses);

 private:
  const OnPolicyOptions& options_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric policy_loss_, value_loss_, entropy_, gradient_norm_;
  std::size_t groups_;
  std::unique_ptr<Network> network_;
  Policy policy_;
  Range log_std_;

  ConstMatrix actions_;
  std::vector<float> log_probabilities_, policy_slopes_, value_slopes_;
  MatrixBuffer output_gradient_;
  Floats gradient_;
};

}  // namespace rltrain
