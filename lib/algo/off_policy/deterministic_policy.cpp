#include "algo/off_policy/deterministic_policy.hpp"

#include <algorithm>
#include <cmath>

#include "rl/losses.hpp"

namespace rltrain {

void DeterministicPolicyOptions::declare_keys(Fields& fields) {
  OffPolicyOptions::declare_keys(fields);
  fields.add("delay", delay, "The policy delay: critic updates for each actor update").at_least(1);
  fields
      .add("noise", noise.deviation,
           "The exploration noise's standard deviation, on actions scaled to [-1, 1]")
      .at_least(0);
  fields
      .add("noise_correlation", noise.correlation,
           "The exploration noise's correlation between consecutive steps (Ornstein-Uhlenbeck)")
      .at_least(0)
      .below(1);
  fields
      .add("target_noise", target_noise,
           "The standard deviation of the target policy smoothing noise")
      .at_least(0);
  fields
      .add("target_noise_clip", target_noise_clip,
           "The target policy smoothing noise is clipped to this magnitude")
      .at_least(0);
  fields
      .add("cloning", cloning,
           "TD3+BC's alpha, the weight of Q against behaviour cloning: lower values clone more; "
           "unset: no cloning")
      .above(0);
}

DeterministicPolicyLearner::Workspace::Workspace(const Architecture& architecture,
                                                 std::size_t followed,
                                                 std::optional<std::size_t> bins)
    : actor(architecture.make_network({"policy"})),
      target_actor(architecture.make_network({"policy"})),
      critics(architecture, critic_heads(2), bins),
      target_critics(architecture, critic_heads(2), bins),
      followed_critics(architecture, critic_heads(followed), bins) {}

Matrix DeterministicPolicyLearner::Workspace::squashed(ConstMatrix outputs) {
  simd::kernels().activate(Activation::tanh, outputs.data,
                           actions.reshape(outputs.rows, outputs.columns).flat());
  return actions.view();
}

DeterministicPolicyLearner::DeterministicPolicyLearner(const DeterministicPolicyOptions& options,
                                                       const LearnerContext& context,
                                                       std::size_t followed)
    : OffPolicyLearner(options, context),
      options_(options),
      scale_(context.spaces),
      workspaces_(context.threads, context.architecture, followed, options.bins),
      policy_loss_(recorder_.declare("policy_loss")) {
  if (options.cloning) cloning_loss_ = recorder_.declare("cloning_loss");
}

void DeterministicPolicyLearner::prepare(ReplayBatch& batch) {
  scale_.to_unit(batch.actions.view());
  noise_ = draw_noise();
}

NextValues DeterministicPolicyLearner::smoothed_next_values(const Chunk& chunk) {
  Workspace& workspace = workspaces_[chunk.thread];
  const Matrix actions =
      workspace.squashed(workspace.target_actor->forward(sync_.targets(), next_inputs(chunk))[0]);
  const ConstMatrix noise = noise_.slice(chunk.items);
  const auto noise_std = static_cast<float>(options_.target_noise);
  const auto noise_clip = static_cast<float>(options_.target_noise_clip);
  for (std::size_t i = 0; i < actions.size(); ++i) {
    actions.data[i] =
        std::clamp(actions.data[i] + std::clamp(noise_std * noise.data[i], -noise_clip, noise_clip),
                   -1.0F, 1.0F);
  }
  return workspace.target_critics.min_values(sync_.targets(), next_inputs(chunk, actions));
}

ValueFit DeterministicPolicyLearner::fit_critics(const Chunk& chunk, const NextValues& next_values,
                                                 std::optional<double> huber) {
  return workspaces_[chunk.thread].critics.fit(
      sync_.parameters(), training_inputs(chunk, actions_of(chunk)), td_targets(chunk, next_values),
      weights_of(chunk), chunk.gradient, huber);
}

void DeterministicPolicyLearner::actor_step() {
  double q_weight = 1;
  if (options_.cloning) {
    const double magnitude = batch_mean([&](const Chunk& chunk) {
      return workspaces_[chunk.thread].followed_critics.mean_magnitude(
          sync_.parameters(), training_inputs(chunk, policy_actions(chunk)));
    });
    q_weight = *options_.cloning / (magnitude + 1e-6);
  }
  minimize(actor_group, policy_loss_,
           [&](const Chunk& chunk) { return actor_loss(chunk, static_cast<float>(q_weight)); });
}

Matrix DeterministicPolicyLearner::policy_actions(const Chunk& chunk) {
  Workspace& workspace = workspaces_[chunk.thread];
  return workspace.squashed(
      workspace.actor->forward(sync_.parameters(), training_inputs(chunk))[0]);
}

double DeterministicPolicyLearner::actor_loss(const Chunk& chunk, float q_weight) {
  Workspace& workspace = workspaces_[chunk.thread];
  const Matrix actions = policy_actions(chunk);
  const auto [q_loss, grads] = workspace.followed_critics.q_action_gradient(
      sync_.parameters(), training_inputs(chunk, actions), CriticEnsemble::Reduction::mean);
  if (options_.cloning) {
    workspace.cloning_grads.resize(actions.size());
    const double loss = value_loss({.values = actions.flat(), .targets = actions_of(chunk).flat()},
                                   std::nullopt, workspace.cloning_grads);
    record(chunk, cloning_loss_, loss);
    for (std::size_t i = 0; i < grads.size(); ++i)
      grads.data[i] = q_weight * grads.data[i] + workspace.cloning_grads[i];
  }
  simd::kernels().activation_gradient(Activation::tanh, actions.data, grads.data, grads.flat());
  workspace.actor->backward(std::array<ConstMatrix, 1>{grads}, {.parameters = &chunk.gradient});
  return q_loss;
}

}  // namespace rltrain
