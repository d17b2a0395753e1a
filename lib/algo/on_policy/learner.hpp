#pragma once

#include "algo/on_policy/actor_critic_loss.hpp"
#include "algo/on_policy/advantage_estimator.hpp"

namespace rltrain {

/// Turns each rollout into samples, and calls `update_from_samples`.
class OnPolicyLearner : public Learner {
 public:
  OnPolicyLearner(const OnPolicyOptions& options, const LearnerContext& context)
      : sequences_(context, context.roles.policy(), options.sequence),
        loss_(options, context, sequences_),
        estimator_({.critic = "value",
                    .discounting = {options.gamma, options.lambda},
                    .normalizes = options.normalize_advantages,
                    .vtrace = options.vtrace.value_or(false)},
                   context, sequences_) {}

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) final {
    loss_.build_samples(rollout, preprocessor);
    update_from_samples();
  }
  void persist(const Archive& archive) override { loss_.persist(archive); }

 protected:
  using Outputs = ActorCriticLoss::Outputs;
  using Losses = ActorCriticLoss::Losses;

  /// Makes the round's updates.
  virtual void update_from_samples() = 0;

  SequenceBuilder sequences_;  // The policy's own samples.
  ActorCriticLoss loss_;
  AdvantageEstimator estimator_;
};

}  // namespace rltrain
