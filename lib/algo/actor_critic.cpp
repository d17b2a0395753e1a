// Advantage actor-critic (Mnih et al., 2016): one gradient step on each fresh rollout.
#include "algo/on_policy/learner.hpp"
#include "rl/losses.hpp"

namespace rltrain {
namespace {

class ActorCriticOptions final : public OnPolicyOptions {
 public:
  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 5
      network.hidden = [64, 64]
      optimizer = { kind = "rmsprop", lr = 7e-4, epsilon = 1e-5, clip_norm = 0.5 }
    )";
  }

  double largest_batch(double samples) const override { return samples; }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;
};

class ActorCritic final : public OnPolicyLearner {
 public:
  using OnPolicyLearner::OnPolicyLearner;

 private:
  // One forward pass serves both the advantages and the losses.
  void update_from_samples() override {
    select_all();
    const ActorCriticLoss::Outputs outputs = loss_.forward(batch());
    batch().scatter(outputs.values, estimator_.values);
    estimator_.estimate();

    const double policy =
        policy_gradient_loss({.log_probabilities = outputs.log_probabilities,
                              .advantages = batch().pick(estimator_.advantages, advantages_)},
                             outputs.policy_grads);
    const double value = value_loss(
        {.values = outputs.values, .targets = batch().pick(estimator_.returns, returns_)},
        std::nullopt, outputs.value_grads);
    loss_.optimizer_step({.policy = policy, .value = value});
  }

  std::vector<float> advantages_, returns_;
};

std::unique_ptr<Learner> ActorCriticOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<ActorCritic>(*this, context);
}

}  // namespace

Kind actor_critic_kind() {
  return kind_of<ActorCriticOptions>("actor_critic",
                                     "One update a round: A2C in lock-step, A3C with hogwild");
}

}  // namespace rltrain
