// Advantage actor-critic (Mnih et al., 2016): one gradient step on each fresh rollout. With
// V-trace, on rollouts that lag, it is IMPALA (Espeholt et al., 2018).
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

  bool is_biased_by_lag() const override { return true; }
  double largest_batch(double samples) const override { return samples; }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;
};

class ActorCritic final : public OnPolicyLearner {
 public:
  using OnPolicyLearner::OnPolicyLearner;

 private:
  void update_from_samples() override {
    // If the rollout is one chunk, its forward pass also gives the values for the advantages.
    const bool shares_pass = loss_.is_one_chunk(loss_.sequence_count());
    if (!shares_pass) estimator_.estimate();
    loss_.compute_gradient(std::nullopt, [&](const Outputs& outputs) {
      if (shares_pass)
        estimator_.estimate(outputs.batch, outputs.values, outputs.log_probabilities);
      return losses(outputs);
    });
    loss_.optimizer_step();
  }

  Losses losses(const Outputs& outputs) const {
    return {
        .policy = policy_gradient_loss({.log_probabilities = outputs.log_probabilities,
                                        .advantages = outputs.batch.pick(estimator_.advantages)},
                                       outputs.policy_grads),
        .value = value_loss(
            {.values = outputs.values, .targets = outputs.batch.pick(estimator_.returns)},
            std::nullopt, outputs.value_grads)};
  }
};

std::unique_ptr<Learner> ActorCriticOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<ActorCritic>(*this, context);
}

}  // namespace

Kind actor_critic_kind() {
  return kind_of<ActorCriticOptions>(
      "actor_critic", "One update a round: A2C in lock-step, A3C with hogwild, IMPALA with actors");
}

}  // namespace rltrain
