#include "algo/off_policy/critic_ensemble.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "rl/losses.hpp"

namespace rltrain {

Names critic_heads(std::size_t count) {
  Names heads;
  for (std::size_t number = 1; number <= count; ++number)
    heads.push_back(fmt::format("q{}", number));
  return heads;
}

NetworkRequest actor_and_critics(const Names& actor, const Names& critics, const Spaces& spaces) {
  NetworkRequest request{
      .heads = {}, .groups = {{"critic", critics}, {"actor", actor}}, .acting = actor};
  for (const std::string& name : actor) {
    request.heads.push_back(
        {.name = name, .width = spaces.action_width(), .gain = 0.01, .tower = actor.front()});
  }
  for (const std::string& name : critics)
    request.heads.push_back({.name = name, .width = 1, .gain = 0.1, .reads_action = true});
  return request;
}

CriticEnsemble::CriticEnsemble(const Architecture& architecture, const Names& heads)
    : network_(architecture.make_network(heads)), grad_columns_(heads.size()) {}

Matrix CriticEnsemble::reshape_grads(std::size_t rows) {
  const Matrix grads = grads_.reshape(grad_columns_.size(), rows);
  for (std::size_t critic = 0; critic < grads.rows; ++critic)
    grad_columns_[critic] = {grads.row(critic).data(), rows, 1};
  return grads;
}

std::span<float> CriticEnsemble::min_values(const ParameterView& parameters,
                                            const NetworkInputs& inputs) {
  const std::span<const ConstMatrix> values = network_->forward(parameters, inputs);
  min_values_.assign(values[0].data, values[0].data + values[0].rows);
  for (const ConstMatrix& critic : values.subspan(1)) {
    for (std::size_t row = 0; row < critic.rows; ++row)
      min_values_[row] = std::min(min_values_[row], critic.data[row]);
  }
  return min_values_;
}

double CriticEnsemble::mean_magnitude(const ParameterView& parameters,
                                      const NetworkInputs& inputs) {
  const std::span<const ConstMatrix> values = network_->forward(parameters, inputs);
  double sum = 0;
  for (const ConstMatrix& critic : values) {
    for (const float value : critic.flat()) sum += std::abs(value);
  }
  return sum / static_cast<double>(values.size() * values[0].rows);
}

ValueFit CriticEnsemble::fit(const ParameterView& parameters, const NetworkInputs& inputs,
                             std::span<const float> targets, std::span<const float> weights,
                             FlatBuffer& gradient, std::optional<double> huber) {
  const std::span<const ConstMatrix> values = network_->forward(parameters, inputs);
  const Matrix grads = reshape_grads(targets.size());
  double loss = 0;
  for (std::size_t critic = 0; critic < values.size(); ++critic) {
    const ValueSamples samples{
        .values = values[critic].flat(), .targets = targets, .weights = weights};
    loss += huber ? huber_loss(samples, *huber, grads.row(critic))
                  : value_loss(samples, std::nullopt, grads.row(critic));
  }
  network_->backward(grad_columns_, {.parameters = &gradient});
  return {loss, values, targets};
}

CriticEnsemble::ActionGradient CriticEnsemble::q_action_gradient(const ParameterView& parameters,
                                                                 const NetworkInputs& inputs,
                                                                 Reduction reduction) {
  const std::span<const ConstMatrix> values = network_->forward(parameters, inputs);
  const std::size_t rows = inputs.actions.rows;
  const std::size_t counted = reduction == Reduction::mean ? values.size() : 1;
  const float scale = 1 / static_cast<float>(rows * counted);
  const Matrix grads = reshape_grads(rows);
  std::ranges::fill(grads.flat(), 0.0F);

  ActionGradient result{0, action_grads_.reshape(rows, inputs.actions.columns)};
  for (std::size_t row = 0; row < rows; ++row) {
    std::size_t lowest = 0;
    for (std::size_t critic = 1; critic < values.size(); ++critic)
      lowest = values[critic].data[row] < values[lowest].data[row] ? critic : lowest;
    for (std::size_t critic = 0; critic < values.size(); ++critic) {
      if (reduction == Reduction::lowest && critic != lowest) continue;
      grads.row(critic)[row] = -scale;
      result.loss -= scale * values[critic].data[row];
    }
  }
  network_->backward(grad_columns_, {.actions = result.grads});
  return result;
}

}  // namespace rltrain
