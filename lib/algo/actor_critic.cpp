// Advantage actor-critic (Mnih et al., 2016): one gradient step on each fresh rollout.
#include "algo/on_policy.hpp"
#include "algo/policy_and_value.hpp"
#include "algo/recollection.hpp"
#include "algo/targets.hpp"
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
      : recollection_(context, context.slots.own(), options.sequence),
        model_(options, context),
        targets_(options, context, recollection_.samples) {}

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) override {
    recollection_.take(rollout, preprocessor);
    batch_.choose(Range{0, recollection_.samples.sequence_count()});
    if (const auto& teacher = model_.teacher) {
      teacher->recollection.take(rollout, preprocessor);
      teacher->batch.choose(Range{0, teacher->recollection.samples.sequence_count()});
    }
    const PolicyAndValue::Pass pass = model_.forward(batch_.inputs());
    batch_.put_back(pass.values, targets_.values);
    targets_.estimate();
    model_.descend({.policy = policy_gradient_loss(
                        {.log_probabilities = pass.log_probabilities,
                         .advantages = batch_.pick(targets_.advantages, advantages_)},
                        pass.policy_slopes),
                    .value = value_loss(
                        {.values = pass.values, .targets = batch_.pick(targets_.returns, returns_)},
                        std::nullopt, pass.value_slopes)});
  }

  void persist(const Archive& archive) override {
    recollection_.persist(archive);
    model_.persist(archive);
  }

 private:
  Recollection recollection_;
  PolicyAndValue model_;
  Targets targets_;
  Minibatch batch_{recollection_.samples};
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
