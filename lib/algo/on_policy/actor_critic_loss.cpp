#include "algo/on_policy/actor_critic_loss.hpp"

#include <array>
#include <cmath>

namespace rltrain {
namespace {

/// Checkpoints store the metrics' totals by position, and format 1 has these in this order.
Recorder& with_frozen_order(Recorder& recorder) {
  for (const char* name : {"policy_loss", "value_loss", "student_loss", "entropy", "gradient_norm"})
    recorder.declare(name);
  return recorder;
}

}  // namespace

ActorCriticLoss::ActorCriticLoss(const OnPolicyOptions& options, const LearnerContext& context)
    : options_(options),
      sync_(context.sync),
      recorder_(with_frozen_order(context.recorder)),
      summarizer_(context.summarizer),
      policy_loss_(recorder_.declare("policy_loss")),
      value_loss_(recorder_.declare("value_loss")),
      entropy_(recorder_.declare("entropy")),
      gradient_norm_(recorder_.declare("gradient_norm")),
      extra_losses_(options.make_extra_losses(context)),
      groups_(context.architecture.layout().groups().size()),
      network_(context.architecture.make_network({"policy", "value"})),
      policy_(context.spaces),
      log_std_(log_std_range(context.architecture.layout())),
      gradient_(context.architecture.layout().size()) {}

ActorCriticLoss::Outputs ActorCriticLoss::forward(const Minibatch& batch) {
  batch_ = &batch;
  const NetworkInputs& inputs = batch.inputs();
  const ConstMatrix actions = inputs.actions;
  const ParameterView parameters = sync_.parameters();
  const std::span<const ConstMatrix> outputs = network_->forward(parameters, inputs);
  policy_.assign(outputs[0], log_std_.of(parameters.values), inputs.observations);
  log_probabilities_.resize(actions.rows);
  policy_grads_.resize(actions.rows);
  value_grads_.resize(actions.rows);
  for (std::size_t row = 0; row < actions.rows; ++row) {
    log_probabilities_[row] = policy_.log_probability(row, actions.row(row));
  }
  return {log_probabilities_, outputs[1].flat(), policy_grads_, value_grads_};
}

void ActorCriticLoss::optimizer_step(Losses losses) {
  require_finite_loss(losses.policy + losses.value);
  std::size_t samples = batch_->size();
  for (const auto& extra : extra_losses_) {
    if (const SampleSet* extra_set = extra->samples()) samples += extra_set->batch.size();
  }
  const double scale = 1 / static_cast<double>(std::max<std::size_t>(samples, 1));
  backward(scale);
  for (const auto& extra : extra_losses_) extra->add_gradient(scale, gradient_);

  double squared_norm = 0;
  for (std::size_t group = 0; group < groups_; ++group) {
    summarizer_.observe_gradient(group, gradient_);
    const double norm = sync_.apply(group, gradient_, samples);
    squared_norm += norm * norm;
  }
  recorder_.record(policy_loss_, losses.policy, static_cast<double>(batch_->size()));
  recorder_.record(value_loss_, losses.value, static_cast<double>(batch_->size()));
  recorder_.record(gradient_norm_, std::sqrt(squared_norm));
}

void ActorCriticLoss::backward(double scale) {
  const Progress progress = sync_.progress();
  const std::size_t rows = batch_->size();
  const auto count = static_cast<double>(rows);
  double entropy = 0;
  for (std::size_t row = 0; row < rows; ++row) entropy += policy_.entropy(row);
  if (rows > 0) recorder_.record(entropy_, entropy / count, count);

  // The algorithm's losses are means over these rows alone, so `count` turns them into sums.
  const double rl_scale = scale * options_.rl_weight.at(progress);
  const auto policy_scale = static_cast<float>(rl_scale * count);
  const auto value_scale = static_cast<float>(rl_scale * count * options_.value_weight);
  for (float& grad : policy_grads_) grad *= policy_scale;
  for (float& grad : value_grads_) grad *= value_scale;
  const Matrix output_grads = output_grads_.reshape(rows, policy_.output_width());
  const auto entropy_grad = static_cast<float>(-rl_scale * options_.entropy.at(progress));
  policy_.backward(batch_->inputs().actions, {policy_grads_, entropy_grad}, output_grads,
                   log_std_.of(gradient_));
  for (const auto& extra : extra_losses_)
    extra->add_output_grads({policy_, *batch_, output_grads, log_std_.of(gradient_)}, scale);

  const std::array<ConstMatrix, 2> head_grads{output_grads, {value_grads_.data(), rows, 1}};
  network_->backward(head_grads, {.parameters = gradient_});
}

}  // namespace rltrain
