// REINFORCE (Williams, 1992), as a worked example of adding an algorithm. It minimises the mean of
//     -(return - baseline) × log π(action | observation).
// docs/adding-an-algorithm.md says how to build it in.
#include <array>
#include <numeric>

#include "algo/policy_actor.hpp"
#include "rl/advantages.hpp"
#include "rl/losses.hpp"
#include "rl/samples.hpp"

namespace rltrain {
namespace {

/// The [algorithm] table for `kind = "reinforce"`, and the factory of its actor and learner.
class ReinforceOptions final : public AlgorithmOptions {
 public:
  // Parsing, range checks, `rltrain list` and sweeps all follow from this declaration.
  void declare_keys(Fields& fields) override {
    AlgorithmOptions::declare_keys(fields);
    fields.add("baseline", baseline, "Subtract the round's mean return from each step's return");
  }

  // Whatever is not declared here, such as a network with memory, is refused before the first step.
  Capabilities capabilities() const override {
    return {.actions = Capabilities::Actions::one_discrete, .action_probabilities = true};
  }

  // There is no critic to value an unfinished episode, so a round plays whole ones.
  std::string_view defaults() const override {
    return R"(
      algorithm.rollout_episodes = 4
      network.hidden = [32]
      optimizer = { kind = "adam", lr = 1e-2 }
    )";
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    return {.heads = {{.name = "policy", .width = spaces.action[0].choices, .gain = 0.01}},
            .groups = {{"all", {"policy"}}},
            .acting = {"policy"}};
  }

  double largest_batch(double samples) const override { return samples; }

  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override {
    return std::make_unique<PolicyActor>(context);
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  bool baseline = true;
};

class Reinforce final : public Learner {
 public:
  Reinforce(const ReinforceOptions& options, const LearnerContext& context)
      : options_(options),
        sync_(context.sync),
        recorder_(context.recorder),
        policy_loss_(recorder_.declare("policy_loss")),
        network_(context.architecture.make_network({"policy"})),
        policy_(context.spaces),
        gradient_(context.architecture.make_gradient()) {}

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) override {
    samples_.gather(rollout, {0, rollout.num_envs()}, preprocessor);
    const std::size_t count = samples_.size();
    const ConstMatrix observations = samples_.observations.view();
    const ConstMatrix actions = samples_.actions.view();

    // Forward: the log-probability of each action that was taken.
    const auto outputs = network_->forward(sync_.parameters(),
                                           {.observations = observations, .seeds = samples_.seeds});
    policy_.assign(outputs[0], {}, observations);
    log_probabilities_.resize(count);
    grads_.resize(count);
    for (std::size_t row = 0; row < count; ++row)
      log_probabilities_[row] = policy_.log_probability(row, actions.row(row));

    compute_returns();
    const double loss = policy_gradient_loss(
        {.log_probabilities = log_probabilities_, .advantages = returns_}, grads_);
    require_finite_loss(loss);
    recorder_.record(policy_loss_, loss);

    // Backward: through the distribution, then through the network.
    const Matrix logit_grads = logit_grads_.reshape(count, policy_.output_width());
    policy_.backward(actions, {.log_probability = grads_, .entropy = 0}, logit_grads, {});
    network_->backward(std::array<ConstMatrix, 1>{logit_grads}, {.parameters = &gradient_});

    // The sync strategy does the rest: averaging over workers, clipping, and the optimizer's step.
    sync_.apply(0, gradient_, count);
  }

  // Nothing is carried from one round to the next, so a resume is exact with no more work.
  void persist(const Archive&) override {}

 private:
  /// Each step's discounted return, which is GAE with λ = 1 and every value 0.
  void compute_returns() {
    zeros_.resize(samples_.size());
    returns_.resize(samples_.size());
    estimate_advantages({.rewards = samples_.rewards,
                         .values = zeros_,
                         .dones = samples_.dones,
                         .final_values = std::span(zeros_).first(samples_.truncated.size())},
                        {.gamma = options_.gamma, .lambda = 1}, returns_);
    if (!options_.baseline) return;

    // Summed through `sync_`, so that lock-step workers all use the same baseline.
    std::array totals{std::accumulate(returns_.begin(), returns_.end(), 0.0),
                      static_cast<double>(returns_.size())};
    sync_.sum(totals);
    for (float& value : returns_) value -= static_cast<float>(totals[0] / totals[1]);
  }

  const ReinforceOptions& options_;
  Sync& sync_;
  Recorder& recorder_;
  Recorder::Metric policy_loss_;
  std::unique_ptr<Network> network_;
  Policy policy_;
  Samples samples_;
  // Members, so that a round allocates nothing once they have grown.
  std::vector<float> log_probabilities_, grads_, returns_, zeros_;
  MatrixBuffer logit_grads_;
  FlatBuffer gradient_;
};

std::unique_ptr<Learner> ReinforceOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<Reinforce>(*this, context);
}

}  // namespace

Kind reinforce_kind() {
  return kind_of<ReinforceOptions>("reinforce", "The policy gradient of whole episodes' returns");
}

}  // namespace rltrain
