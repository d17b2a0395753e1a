#include "algo/off_policy/critic_ensemble.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rltrain {
namespace {

std::size_t lowest_critic(std::span<const ConstMatrix> values, std::size_t row) {
  const auto value_of = [row](const ConstMatrix& critic) { return critic.data[row]; };
  return static_cast<std::size_t>(std::ranges::min_element(values, {}, value_of) - values.begin());
}

}  // namespace

Names critic_heads(std::size_t count) {
  Names heads;
  for (std::size_t number = 1; number <= count; ++number)
    heads.push_back(fmt::format("q{}", number));
  return heads;
}

Names critic_values(std::size_t count, std::optional<std::size_t> bins) {
  Names layers = critic_heads(count);
  for (std::string& layer : layers) layer = values_of(layer, bins);
  return layers;
}

NetworkRequest actor_and_critics(const Names& actor, const Names& critics, const Spaces& spaces,
                                 std::optional<std::size_t> bins) {
  NetworkRequest request{
      .heads = {}, .groups = {{"critic", critics}, {"actor", actor}}, .acting = actor};
  for (const std::string& name : actor) {
    request.heads.push_back(
        {.name = name, .width = spaces.action_width(), .gain = 0.01, .tower = actor.front()});
  }
  for (const std::string& name : critics) {
    request.heads.push_back(
        {.name = name, .width = bins.value_or(1), .gain = 0.1, .reads_action = true});
    request_values(request, name, bins);
  }
  return request;
}

CriticEnsemble::CriticEnsemble(const Architecture& architecture, const Names& heads,
                               std::optional<std::size_t> bins)
    : heads_(architecture.make_network(heads)),
      values_(heads_),
      values_and_logits_(heads_),
      losses_(heads.size()),
      grads_(heads.size()),
      fitted_(heads.size()) {
  if (!bins) return;
  Names layers;
  for (const std::string& head : heads) layers.push_back(values_of(head, bins));
  values_ = architecture.make_network(layers);
  layers.insert(layers.end(), heads.begin(), heads.end());
  values_and_logits_ = architecture.make_network(layers);
}

NextValues CriticEnsemble::min_values(const ParameterView& parameters,
                                      const NetworkInputs& inputs) {
  const std::span<const ConstMatrix> outputs = values_and_logits_->forward(parameters, inputs);
  const auto values = outputs.first(losses_.size()), logits = outputs.subspan(losses_.size());
  min_values_.resize(values[0].rows);
  const Matrix min_logits =
      min_logits_.reshape(values[0].rows, logits.empty() ? 0 : logits[0].columns);
  for (std::size_t row = 0; row < min_values_.size(); ++row) {
    const std::size_t lowest = lowest_critic(values, row);
    min_values_[row] = values[lowest].data[row];
    if (!logits.empty()) copy_row(logits[lowest].row(row), min_logits.row(row).data());
  }
  return {min_values_, min_logits};
}

double CriticEnsemble::mean_magnitude(const ParameterView& parameters,
                                      const NetworkInputs& inputs) {
  const std::span<const ConstMatrix> values =
      values_->forward(parameters, inputs.in_training(false));
  double sum = 0;
  for (const ConstMatrix& critic : values) {
    for (const float value : critic.flat()) sum += std::abs(value);
  }
  return sum / static_cast<double>(values.size() * values[0].rows);
}

ValueFit CriticEnsemble::fit(const ParameterView& parameters, const NetworkInputs& inputs,
                             const TdTargets& targets, std::span<const float> weights,
                             FlatBuffer& gradient, std::optional<double> huber) {
  const std::span<const ConstMatrix> outputs = heads_->forward(parameters, inputs);
  double loss = 0;
  for (std::size_t critic = 0; critic < outputs.size(); ++critic) {
    loss += losses_[critic].compute(outputs[critic], targets, weights, huber);
    grads_[critic] = losses_[critic].grads();
    fitted_[critic] = losses_[critic].values();
  }
  heads_->backward(grads_, {.parameters = &gradient});
  return {loss, fitted_, targets.means};
}

CriticEnsemble::ActionGradient CriticEnsemble::q_action_gradient(const ParameterView& parameters,
                                                                 const NetworkInputs& inputs,
                                                                 Reduction reduction) {
  const std::span<const ConstMatrix> values =
      values_->forward(parameters, inputs.in_training(false));
  const std::size_t rows = inputs.actions.rows;
  const std::size_t counted = reduction == Reduction::mean ? values.size() : 1;
  const float scale = 1 / static_cast<float>(rows * counted);
  const Matrix grads = value_grads_.reshape(values.size(), rows);
  std::ranges::fill(grads.flat(), 0.0F);
  for (std::size_t critic = 0; critic < values.size(); ++critic)
    grads_[critic] = {grads.row(critic).data(), rows, 1};

  ActionGradient result{0, action_grads_.reshape(rows, inputs.actions.columns)};
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t lowest = lowest_critic(values, row);
    for (std::size_t critic = 0; critic < values.size(); ++critic) {
      if (reduction == Reduction::lowest && critic != lowest) continue;
      grads.row(critic)[row] = -scale;
      result.loss -= scale * values[critic].data[row];
    }
  }
  values_->backward(grads_, {.actions = result.grads});
  return result;
}

}  // namespace rltrain
