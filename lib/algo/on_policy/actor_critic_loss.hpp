#pragma once

#include <vector>

#include "algo/teacher_forcing.hpp"

namespace rltrain {

/// Descends the mean over all samples of
///     rl_weight × (policy loss + value_weight × value loss - entropy × the policy's entropy)
///         + student_weight × imitation loss                  for the policy's own, and
///     teacher_weight × imitation loss                        for the teacher's.
/// An algorithm calls `forward` with the former, computes its two losses and their gradients, and
/// calls `optimizer_step`.
class ActorCriticLoss {
 public:
  /// An element for each sample.
  struct Pass {
    std::span<const float> log_probabilities;
    std::span<const float> values;
    std::span<float>
        policy_grads;  // For the algorithm to fill: of its policy loss, by log-probability.
    std::span<float> value_grads;  // And of its value loss, by value.
  };

  struct Losses {
    double policy;
    double value;
  };

  ActorCriticLoss(const OnPolicyOptions& options, const LearnerContext& context);

  /// The inputs must stay as they are until `optimizer_step`.
  Pass forward(const NetworkInputs& inputs);
  /// Also takes the batch of `teacher`. Throws Failure if a loss is not finite.
  void optimizer_step(Losses losses);
  void persist(const Archive& archive);

  /// Null if the teacher plays no episodes.
  std::unique_ptr<TeacherForcing> teacher;

 private:
  /// Each sample counts for `share`.
  void write_own_gradient(double share);

  const OnPolicyOptions& options_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric policy_loss_, value_loss_, student_loss_, entropy_, gradient_norm_;
  std::size_t groups_;
  std::unique_ptr<Network> network_;
  Policy policy_;
  Imitation imitation_;
  Range log_std_;

  ConstMatrix observations_, actions_;
  std::vector<float> log_probabilities_, policy_grads_, value_grads_;
  MatrixBuffer output_gradient_;
  Floats gradient_;
};

}  // namespace rltrain
