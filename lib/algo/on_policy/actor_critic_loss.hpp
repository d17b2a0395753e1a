#pragma once

#include "algo/on_policy/options.hpp"

namespace rltrain {

/// One update of the policy and the value. It minimises the mean over the minibatch of
///     rl_weight × (policy loss + value_weight × value loss - entropy × the policy's entropy)
/// together with the extra losses. An algorithm calls `forward`, computes the policy and value
/// losses with their gradients, and calls `optimizer_step`.
class ActorCriticLoss {
 public:
  /// One element for each sample.
  struct Outputs {
    std::span<const float> log_probabilities;
    std::span<const float> values;
    /// The algorithm fills these: ∂policy loss / ∂log-probability, and ∂value loss / ∂value.
    std::span<float> policy_grads, value_grads;
  };
  struct Losses {
    double policy;
    double value;
  };

  ActorCriticLoss(const OnPolicyOptions& options, const LearnerContext& context);

  const ExtraLosses& extra_losses() const { return extra_losses_; }

  /// The minibatch must stay unchanged until `optimizer_step`.
  Outputs forward(const Minibatch& batch);
  /// Throws Failure if a loss is not finite.
  void optimizer_step(Losses losses);

 private:
  /// Writes `gradient_` for the minibatch of `forward`, in which each sample has weight `scale`.
  void backward(double scale);

  const OnPolicyOptions& options_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric policy_loss_, value_loss_, entropy_, gradient_norm_;
  ExtraLosses extra_losses_;
  std::size_t groups_;
  std::unique_ptr<Network> network_;
  Policy policy_;
  Range log_std_;

  const Minibatch* batch_ = nullptr;
  std::vector<float> log_probabilities_, policy_grads_, value_grads_;
  MatrixBuffer output_grads_;
  Floats gradient_;
};

}  // namespace rltrain
