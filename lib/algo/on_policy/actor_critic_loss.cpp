#include "algo/on_policy/actor_critic_loss.hpp"

#include <array>
#include <cmath>

namespace rltrain {

ActorCriticLoss::ActorCriticLoss(const OnPolicyOptions& options, const LearnerContext& context)
    : options_(options),
      sync_(context.sync),
      recorder_(context.recorder),
      summarizer_(context.summarizer),
      policy_loss_(recorder_.declare("policy_loss")),
      value_loss_(recorder_.declare("value_loss")),
      student_loss_(recorder_.declare("student_loss")),
      entropy_(recorder_.declare("entropy")),
      gradient_norm_(recorder_.declare("gradient_norm")),
      groups_(context.architecture.layout().groups().size()),
      network_(context.architecture.make_network({"policy", "value"})),
      policy_(context.spaces),
      imitation_(context.spaces),
      log_std_(log_std_range(context.architecture)),
      gradient_(context.architecture.layout().size()) {
  if (context.roles.teacher().size > 0)
    teacher = std::make_unique<TeacherForcing>(options, context);
}

ActorCriticLoss::Pass ActorCriticLoss::forward(const NetworkInputs& inputs) {
  const ConstMatrix actions = inputs.actions;
  const ParameterView parameters = sync_.parameters();
  const std::span<const ConstMatrix> outputs = network_->forward(parameters, inputs);
  policy_.assign(outputs[0], log_std_.of(parameters.values), inputs.observations);
  observations_ = inputs.observations;
  actions_ = actions;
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
  const std::size_t samples = actions_.rows + (teacher ? teacher->batch.size() : 0);
  const double share = 1 / static_cast<double>(std::max<std::size_t>(samples, 1));
  write_own_gradient(share);
  if (teacher) teacher->add_gradient(share, gradient_);

  double squared_norm = 0;
  for (std::size_t group = 0; group < groups_; ++group) {
    summarizer_.observe_gradient(group, gradient_);
    const double norm = sync_.apply(group, gradient_, samples);
    squared_norm += norm * norm;
  }
  recorder_.record(policy_loss_, losses.policy, static_cast<double>(actions_.rows));
  recorder_.record(value_loss_, losses.value, static_cast<double>(actions_.rows));
  recorder_.record(gradient_norm_, std::sqrt(squared_norm));
}

void ActorCriticLoss::write_own_gradient(double share) {
  const Progress progress = sync_.progress();
  const std::size_t rows = actions_.rows;
  const auto count = static_cast<double>(rows);
  double entropy = 0;
  for (std::size_t row = 0; row < rows; ++row) entropy += policy_.entropy(row);
  if (rows > 0) recorder_.record(entropy_, entropy / count, count);

  // The algorithm's gradients are those of means over these rows alone.
  const double rl_share = share * options_.rl_weight.at(progress);
  const auto of_policy = static_cast<float>(rl_share * count);
  const auto of_value = static_cast<float>(rl_share * count * options_.value_weight);
  for (float& grad : policy_grads_) grad *= of_policy;
  for (float& grad : value_grads_) grad *= of_value;
  const Matrix output_gradient = output_gradient_.reshape(rows, policy_.output_width());
  const auto entropy_grad = static_cast<float>(-rl_share * options_.entropy.at(progress));
  policy_.backward(actions_, {policy_grads_, entropy_grad}, output_gradient,
                   log_std_.of(gradient_));
  if (!options_.student_weight.is_zero()) {
    const double loss = imitation_.add_gradient(policy_, observations_,
                                                share * options_.student_weight.at(progress),
                                                output_gradient, log_std_.of(gradient_));
    recorder_.record(student_loss_, loss, count);
  }
  const std::array<ConstMatrix, 2> output_gradients{output_gradient,
                                                    {value_grads_.data(), rows, 1}};
  network_->backward(output_gradients, {.parameters = gradient_});
}

void ActorCriticLoss::persist(const Archive& archive) {
  if (teacher) teacher->sequences.persist(archive.within("teacher"));
}

}  // namespace rltrain
