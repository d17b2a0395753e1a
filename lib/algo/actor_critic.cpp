// Advantage actor-critic (Mnih et al., 2016): one gradient step on each fresh rollout.
#include "algo/actor_critic.hpp"

#include "algo/policy_and_value.hpp"
#include "algo/targets.hpp"
#include "rl/losses.hpp"

namespace rltrain {
namespace {

class ActorCritic final : public Learner {
 public:
  ActorCritic(const ActorCriticOptions& options, const LearnerContext& context)
      : model_(options, context), targets_(options, context) {}

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) override {
    samples_.gather(rollout, preprocessor);
    const PolicyAndValue::Pass pass =
        model_.forward(samples_.observations.view(), samples_.actions.view());
    targets_.estimate(samples_, pass.values);
    model_.descend({.policy = policy_gradient_loss({.log_probabilities = pass.log_probabilities,
                                                    .advantages = targets_.advantages},
                                                   pass.policy_slopes),
                    .value = value_loss({.values = pass.values, .targets = targets_.returns},
                                        std::nullopt, pass.value_slopes)});
  }

  void persist(const Archive&) override {}

 private:
  PolicyAndValue model_;
  Targets targets_;
  Samples samples_;
};

}  // namespace

std::string_view ActorCriticOptions::defaults() const {
  return R"(
    algorithm.rollout = 5
    network.hidden = [64, 64]
    optimizer = { kind = "rmsprop", lr = 7e-4, epsilon = 1e-5, clip_norm = 0.5 }
  )";
}

std::unique_ptr<Learner> ActorCriticOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<ActorCritic>(*this, context);
}

}  // namespace rltrain
