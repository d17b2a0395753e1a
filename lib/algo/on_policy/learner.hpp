#pragma once

#include "algo/on_policy/actor_critic_loss.hpp"
#include "algo/on_policy/advantage_estimator.hpp"

namespace rltrain {

/// Turns each rollout into samples, and calls `update_from_samples`. The sequences of the extra
/// losses are numbered after the policy's own, so that one minibatch can hold some of each.
class OnPolicyLearner : public Learner {
 public:
  OnPolicyLearner(const OnPolicyOptions& options, const LearnerContext& context);

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) final;
  void persist(const Archive& archive) override;

 protected:
  /// Makes the round's updates.
  virtual void update_from_samples() = 0;

  std::size_t sequence_count() const;
  std::size_t longest_sequence() const;
  /// Makes these sequences the minibatch.
  void select(std::span<const std::size_t> sequences);
  void select_all();

  /// The policy's own samples, and its part of the minibatch.
  const Samples& samples() const { return policy_set_.samples(); }
  const Minibatch& batch() const { return policy_set_.batch; }

  SampleSet policy_set_;
  ActorCriticLoss loss_;
  AdvantageEstimator estimator_;

 private:
  std::vector<SampleSet*> sets_{&policy_set_};
  std::vector<std::size_t> selected_;
};

}  // namespace rltrain
