// Advantage actor-critic (Mnih et al., 2016): one gradient step on each fresh rollout.
#include "algo/on_policy/actor_critic_loss.hpp"
#include "algo/on_policy/advantage_estimator.hpp"
#include "algo/on_policy/on_policy.hpp"
#include "algo/on_policy/sequence_builder.hpp"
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

class ActorCritic final : public Learner {
 public:
  ActorCritic(const ActorCriticOptions& options, const LearnerContext& context)
      : sequences_(context, context.roles.policy(), options.sequence),
        model_(options, context),
        targets_(options, context, sequences_.samples) {}

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) override {
    sequences_.take(rollout, preprocessor);
    batch_.choose(Range{0, sequences_.samples.sequence_count()});
    if (const auto& teacher = model_.teacher) {
      teacher->sequences.take(rollout, preprocessor);
      teacher->batch.choose(Range{0, teacher->sequences.samples.sequence_count()});
    }
    const ActorCriticLoss::Pass pass = model_.forward(batch_.inputs());
    batch_.put_back(pass.values, targets_.values);
    targets_.estimate();
    model_.optimizer_step({.policy = policy_gradient_loss(
                               {.log_probabilities = pass.log_probabilities,
                                .advantages = batch_.pick(targets_.advantages, advantages_)},
                               pass.policy_grads),
                           .value = value_loss({.values = pass.values,
                                                .targets = batch_.pick(targets_.returns, returns_)},
                                               std::nullopt, pass.value_grads)});
  }

  void persist(const Archive& archive) override {
    sequences_.persist(archive);
    model_.persist(archive);
  }

 private:
  SequenceBuilder sequences_;
  ActorCriticLoss model_;
  AdvantageEstimator targets_;
  Minibatch batch_{sequences_.samples};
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
