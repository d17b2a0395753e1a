// Behaviour cloning (Pomerleau, 1991): supervised learning of a dataset's actions.
//
// The policy has the same form and parameter names as PPO's, or with `squash` as SAC's and TD3's,
// so it can initialise those algorithms.
#include "algo/off_policy/off_policy.hpp"
#include "algo/policy_actor.hpp"
#include "rl/losses.hpp"
#include "rl/spaces/action_scale.hpp"

namespace rltrain {
namespace {

class BcOptions final : public OffPolicyOptions {
 public:
  BcOptions() : OffPolicyOptions(reward_free_sampler_kinds()) { warmup = 0; }

  void declare_keys(Fields& fields) override {
    declare_batch(fields);
    declare_samplers(fields);
    fields.add("squash", squash,
               "Act through tanh and minimise the squared error, to start sac or td3; false: "
               "maximise the likelihood of a policy like ppo's");
  }

  Capabilities capabilities() const override {
    return {.actions = squash ? Capabilities::Actions::bounded_reals : Capabilities::Actions::any,
            .memory = true,
            .auxiliary_losses = true,
            .action_probabilities = !squash,
            .squashes_actions = squash,
            .off_policy = true,
            .needs_data = true};
  }

  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 1
      network = { hidden = [256, 256], activation = "relu" }
      optimizer = { kind = "adam", lr = { from = 1e-3, to = 0 } }
    )";
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    const Policy policy(spaces);
    GroupRequest group{"all", {"policy"}};
    if (!squash && policy.log_std_width() > 0)
      group.free = {{"log_std", policy.log_std_width(), 0}};
    return {.heads = {{"policy", policy.output_width(), 0.01}},
            .groups = {group},
            .acting = {"policy"}};
  }

  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override {
    if (squash) return make_noisy_actor(context, {});
    return std::make_unique<PolicyActor>(context);
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  bool squash = false;
};

class Bc final : public OffPolicyLearner {
 public:
  Bc(const BcOptions& options, const LearnerContext& context)
      : OffPolicyLearner(options, context),
        log_std_(log_std_range(context.architecture.layout())),
        workspaces_(context.threads, context),
        cloning_loss_(recorder_.declare("cloning_loss")) {
    if (options.squash) scale_.emplace(context.spaces);
  }

 private:
  struct Workspace {
    explicit Workspace(const LearnerContext& context)
        : network(context.architecture.make_network({"policy"})), policy(context.spaces) {}

    std::unique_ptr<Network> network;
    Policy policy;
    MatrixBuffer grads;
    std::vector<float> scratch;
  };

  void update(ReplayBatch& batch) override {
    if (scale_) scale_->to_unit(batch.actions.view());
    minimize(0, cloning_loss_, [&](const Chunk& chunk) {
      Workspace& workspace = workspaces_[chunk.thread];
      const ConstMatrix outputs =
          workspace.network->forward(sync_.parameters(), training_inputs(chunk))[0];
      const Matrix grads = workspace.grads.reshape(outputs.rows, outputs.columns);
      const double loss = scale_ ? squared_error(chunk, outputs, grads)
                                 : negative_log_likelihood(chunk, outputs, grads);
      workspace.network->backward(std::array<ConstMatrix, 1>{grads},
                                  {.parameters = &chunk.gradient});
      return loss;
    });
  }

  /// (tanh(output) - a)².
  double squared_error(const Chunk& chunk, ConstMatrix outputs, Matrix grads) {
    std::vector<float>& actions = workspaces_[chunk.thread].scratch;
    actions.resize(outputs.size());
    simd::kernels().activate(Activation::tanh, outputs.data, actions);
    const double loss = value_loss({.values = actions, .targets = actions_of(chunk).flat()},
                                   std::nullopt, grads.flat());
    simd::kernels().activation_gradient(Activation::tanh, actions.data(), grads.data, grads.flat());
    return loss;
  }

  /// -log π(a | s).
  double negative_log_likelihood(const Chunk& chunk, ConstMatrix outputs, Matrix grads) {
    Workspace& workspace = workspaces_[chunk.thread];
    const ConstMatrix actions = actions_of(chunk);
    workspace.policy.assign(outputs, log_std_.of(sync_.parameters().values),
                            training_inputs(chunk).observations);
    const float scale = 1 / static_cast<float>(actions.rows);
    double loss = 0;
    for (std::size_t row = 0; row < actions.rows; ++row)
      loss -= scale * workspace.policy.log_probability(row, actions.row(row));
    workspace.scratch.assign(actions.rows, -scale);
    workspace.policy.backward(actions, {workspace.scratch, 0}, grads,
                              log_std_.of(chunk.gradient.host));
    return loss;
  }

  std::optional<ActionScale> scale_;  // Set if the policy squashes.
  Range log_std_;
  PerThread<Workspace> workspaces_;
  Recorder::Metric cloning_loss_;
};

std::unique_ptr<Learner> BcOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<Bc>(*this, context);
}

}  // namespace

Kind bc_kind() { return kind_of<BcOptions>("bc", "Behaviour cloning of the actions in [data]"); }

}  // namespace rltrain
