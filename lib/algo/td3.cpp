// Twin delayed deep deterministic policy gradient (Fujimoto et al., 2018).
#include <algorithm>
#include <cmath>

#include "algo/off_policy/critic_ensemble.hpp"
#include "rl/action_scale.hpp"

namespace rltrain {
namespace {

class Td3Options final : public OffPolicyOptions {
 public:
  void declare_keys(Fields& fields) override {
    OffPolicyOptions::declare_keys(fields);
    fields.add("delay", delay, "Updates of the critics for each of the actor and the targets")
        .at_least(1);
    fields.add("noise", noise, "Deviation of the exploration noise, on actions from -1 to 1")
        .at_least(0);
    fields.add("noise_correlation", noise_correlation, "Of that noise from one step to the next")
        .at_least(0)
        .below(1);
    fields.add("target_noise", target_noise, "Deviation of the noise on the target's action")
        .at_least(0);
    fields.add("target_noise_clip", target_noise_clip, "Limit on that noise").at_least(0);
  }

  Capabilities capabilities() const override {
    return {.actions = Capabilities::Actions::bounded_reals,
            .target_networks = true,
            .squashes_actions = true};
  }

  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 1
      network = { hidden = [400, 300], activation = "relu" }
      optimizer = { kind = "adam", lr = 1e-3 }
    )";
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    return actor_and_critics({"policy"}, critic_heads(2), spaces);
  }
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override;
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  std::int64_t delay = 2;
  Schedule noise{0.1};
  double noise_correlation = 0;
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
};

Matrix squash(ConstMatrix outputs, Matrix actions) {
  simd::kernels().activate(Activation::tanh, outputs.data, actions.flat());
  return actions;
}

class NoisyActor final : public OffPolicyActor {
 public:
  NoisyActor(const Td3Options& options, const ActorContext& context)
      : OffPolicyActor(options, context, {"policy"}), options_(options), scale_(context.spaces) {
    noise_.reshape(context.roles.count(), context.spaces.action_width());
  }

  void persist(const Archive& archive) override {
    OffPolicyActor::persist(archive);
    archive.array("noise", noise_.view().flat());
  }

 private:
  void choose(std::span<const ConstMatrix> outputs, const ActionBatch& batch) override {
    squash(outputs[0], batch.actions);
    for (std::size_t row = 0; context_.mode == Mode::sample && row < batch.actions.rows; ++row)
      add_noise(batch, row);
    scale_.to_bounds(batch.actions);
  }

  /// An Ornstein-Uhlenbeck process in discrete time, with variance 1 from an episode's first step.
  void add_noise(const ActionBatch& batch, std::size_t row) {
    const double correlation = batch.starts[row] != 0 ? 0 : options_.noise_correlation;
    const Schedule& schedule = options_.noise;
    const auto noise_std =
        static_cast<float>(context_.is_training ? schedule.at(batch.progress) : schedule.last());
    for (std::size_t i = 0; i < batch.actions.columns; ++i) {
      float& noise = noise_.view().row(row)[i];
      float& action = batch.actions.row(row)[i];
      noise = static_cast<float>(correlation * noise + std::sqrt(1 - correlation * correlation) *
                                                           batch.randoms[row].normal());
      action = std::clamp(action + noise_std * noise, -1.0F, 1.0F);
    }
  }

  const Td3Options& options_;
  ActionScale scale_;
  MatrixBuffer noise_;
};

class Td3 final : public OffPolicyLearner {
 public:
  Td3(const Td3Options& options, const LearnerContext& context)
      : OffPolicyLearner(options, context),
        options_(options),
        scale_(context.spaces),
        workspaces_(context.threads, context.architecture),
        policy_loss_(recorder_.declare("policy_loss")) {}

 private:
  struct Workspace {
    explicit Workspace(const Architecture& architecture)
        : actor(architecture.make_network({"policy"})),
          target_actor(architecture.make_network({"policy"})),
          critics(architecture, critic_heads(2)),
          target_critics(architecture, critic_heads(2)),
          first_critic(architecture, critic_heads(1)) {}

    Matrix squashed(ConstMatrix outputs) {
      return squash(outputs, actions.reshape(outputs.rows, outputs.columns));
    }

    std::unique_ptr<Network> actor, target_actor;
    CriticEnsemble critics, target_critics, first_critic;
    MatrixBuffer actions;
  };

  void update(ReplayBatch& batch) override {
    scale_.to_unit(batch.actions.view());
    const ConstMatrix noise = draw_noise();
    critic_step(critic_group, [&](const Chunk& chunk) { return fit_critics(chunk, batch, noise); });
    if (sync_.latest_update() % options_.delay != 0) return;
    actor_step(actor_group, policy_loss_, [&](const Chunk& chunk) { return actor_loss(chunk); });
    sync_.polyak_update(critic_group, options_.tau);
    sync_.polyak_update(actor_group, options_.tau);
  }

  /// The value of the next observation is  min Q_target(s', the target actor's action + noise).
  ValueFit fit_critics(const Chunk& chunk, const ReplayBatch& batch, ConstMatrix noise) {
    Workspace& own = workspaces_[chunk.thread];
    const ConstMatrix next = batch.next_observations.view().slice(chunk.items);
    const Matrix next_actions = own.squashed(own.target_actor->forward(sync_.targets(), {next})[0]);
    smooth(next_actions, noise.slice(chunk.items));
    const std::span<const float> targets =
        td_targets(chunk, own.target_critics.min_values(sync_.targets(), {next, next_actions}));
    return own.critics.fit(sync_.parameters(),
                           training_inputs(chunk, batch.actions.view().slice(chunk.items)), targets,
                           weights_of(chunk), chunk.gradient);
  }

  void smooth(Matrix actions, ConstMatrix noise) const {
    const auto noise_std = static_cast<float>(options_.target_noise);
    const auto noise_clip = static_cast<float>(options_.target_noise_clip);
    for (std::size_t i = 0; i < actions.size(); ++i)
      actions.data[i] = std::clamp(
          actions.data[i] + std::clamp(noise_std * noise.data[i], -noise_clip, noise_clip), -1.0F,
          1.0F);
  }

  /// Minus the first critic's value of the actor's action.
  double actor_loss(const Chunk& chunk) {
    Workspace& own = workspaces_[chunk.thread];
    const Matrix actions =
        own.squashed(own.actor->forward(sync_.parameters(), training_inputs(chunk))[0]);
    const auto [loss, grads] =
        own.first_critic.q_action_gradient(sync_.parameters(), training_inputs(chunk, actions));
    simd::kernels().activation_gradient(Activation::tanh, actions.data, grads.data, grads.flat());
    own.actor->backward(std::array<ConstMatrix, 1>{grads}, {.parameters = chunk.gradient});
    return loss;
  }

  const Td3Options& options_;
  ActionScale scale_;
  PerThread<Workspace> workspaces_;
  Recorder::Metric policy_loss_;
};

std::unique_ptr<Actor> Td3Options::make_actor(const ActorContext& context) const {
  return std::make_unique<NoisyActor>(*this, context);
}

std::unique_ptr<Learner> Td3Options::make_learner(const LearnerContext& context) const {
  return std::make_unique<Td3>(*this, context);
}

}  // namespace

Kind td3_kind() {
  return kind_of<Td3Options>(
      "td3", "Twin delayed deterministic policy gradient, for bounded real actions");
}

}  // namespace rltrain
