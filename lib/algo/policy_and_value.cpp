#include "algo/policy_and_value.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/error.hpp"

namespace rltrain {

PolicyAndValue::PolicyAndValue(const OnPolicyOptions& options, const LearnerContext& context)
    : options_(options),
      sync_(context.sync),
      recorder_(context.recorder),
      summarizer_(context.summarizer),
      policy_loss_(recorder_.declare("policy_loss")),
      value_loss_(recorder_.declare("value_loss")),
      entropy_(recorder_.declare("entropy")),
      gradient_norm_(recorder_.declare("gradient_norm")),
      groups_(context.architecture.layout().groups().size()),
      network_(context.architecture.make_network({"policy", "value"})),
      policy_(context.spaces),
      log_std_(log_std_range(context.architecture)),
      gradient_(context.architecture.layout().size()) {}

PolicyAndValue::Pass PolicyAndValue::forward(const NetworkInputs& inputs) {
  const ConstMatrix actions = inputs.actions;
  const ParameterView parameters = sync_.parameters();
  const std::span<const ConstMatrix> outputs = network_->forward(parameters, inputs);
  policy_.assign(outputs[0], log_std_.of(parameters.values), inputs.observations);
  actions_ = actions;
  log_probabilities_.resize(actions.rows);
  policy_slopes_.resize(actions.rows);
  value_slopes_.resize(actions.rows);
  for (std::size_t row = 0; row < actions.rows; ++row) {
    log_probabilities_[row] = policy_.log_probability(row, actions.row(row));
  }
  return {log_probabilities_, outputs[1].flat(), policy_slopes_, value_slopes_};
}

void PolicyAndValue::descend(Losses losses) {
  if (!std::isfinite(losses.policy + losses.value)) {
    throw Failure(
        fmt::format("the loss is not finite (policy {:.3g}, value {:.3g}): training has diverged; "
                    "try a lower optimizer.lr or smaller rewards",
                    losses.policy, losses.value));
  }
  const std::size_t samples = actions_.rows;
  const auto weight = static_cast<double>(samples);
  const double share = 1 / std::max(weight, 1.0);
  double entropy = 0;
  for (std::size_t row = 0; row < samples; ++row) entropy += share * policy_.entropy(row);

  const Matrix output_gradient = output_gradient_.reshape(samples, policy_.output_width());
  const auto entropy_slope = static_cast<float>(-share * options_.entropy.at(sync_.progress()));
  policy_.backward(actions_, {policy_slopes_, entropy_slope}, output_gradient,
                   log_std_.of(gradient_));
  for (float& slope : value_slopes_) slope *= static_cast<float>(options_.value_weight);
  const std::array<ConstMatrix, 2> output_gradients{output_gradient,
                                                    {value_slopes_.data(), samples, 1}};
  network_->backward(output_gradients, {.parameters = gradient_});

  double squared_norm = 0;
  for (std::size_t group = 0; group < groups_; ++group) {
    summarizer_.observe_gradient(group, gradient_);
    const double norm = sync_.apply(group, gradient_, samples);
    squared_norm += norm * norm;
  }
  recorder_.record(policy_loss_, losses.policy, weight);
  recorder_.record(value_loss_, losses.value, weight);
  recorder_.record(entropy_, entropy, weight);
  recorder_.record(gradient_norm_, std::sqrt(squared_norm));
}

}  // namespace rltrain
