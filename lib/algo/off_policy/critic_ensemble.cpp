#include "algo/off_policy/critic_ensemble.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "rl/losses.hpp"

namespace rltrain {

NetworkRequest TwinCriticOptions::request_with(const Names& heads, const Spaces& spaces) const {
  const std::size_t dimension = spaces.action_width();
  NetworkRequest request{
      .heads = {}, .groups = {{"critic", {"q1", "q2"}}, {"actor", heads}}, .acting = heads};
  for (const std::string& name : heads)
    request.heads.push_back({name, dimension, 0.01, heads.front()});
  for (const char* name : {"q1", "q2"}) request.heads.push_back({name, 1, 0.1, "", true});
  return request;
}

ActionScale::ActionScale(const Spaces& spaces) {
  for (const ActionPart& part : spaces.action) {
    for (std::size_t i = 0; i < part.width(); ++i) {
      middles_.push_back(part.middle(i));
      radii_.push_back(part.radius(i));
    }
  }
}

void ActionScale::to_bounds(Matrix actions) const {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    for (std::size_t i = 0; i < actions.columns; ++i)
      actions.row(row)[i] = middles_[i] + radii_[i] * actions.row(row)[i];
  }
}

void ActionScale::to_unit(Matrix actions) const {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    for (std::size_t i = 0; i < actions.columns; ++i)
      actions.row(row)[i] = radii_[i] > 0 ? (actions.row(row)[i] - middles_[i]) / radii_[i] : 0;
  }
}

TwinCriticLearner::TwinCriticLearner(const TwinCriticOptions& options,
                                     const LearnerContext& context)
    : OffPolicyLearner(options, context),
      scale_(context.spaces),
      critics_(context.architecture.make_network({"q1", "q2"})),
      target_critics_(context.architecture.make_network({"q1", "q2"})),
      targets_(options.batch) {
  for (std::size_t i = 0; i < grads_.size(); ++i) {
    grads_[i].resize(options.batch);
    grad_views_[i] = {grads_[i].data(), options.batch, 1};
  }
}

void TwinCriticLearner::fit_critics(Transitions& batch, ConstMatrix next_actions,
                                    std::span<const float> next_log_probabilities,
                                    float entropy_weight) {
  const auto next =
      target_critics_->forward(sync_.targets(), {batch.next_observations.view(), next_actions});
  for (std::size_t row = 0; row < targets_.size(); ++row) {
    float value = std::min(next[0].data[row], next[1].data[row]);
    if (!next_log_probabilities.empty()) value -= entropy_weight * next_log_probabilities[row];
    targets_[row] = batch.rewards[row] + batch.discounts[row] * value;
  }

  scale_.to_unit(batch.actions.view());
  const auto values = critics_->forward(
      sync_.parameters(), learning_inputs(batch.observations.view(), batch.actions.view()));
  double loss = 0;
  for (std::size_t i = 0; i < grads_.size(); ++i)
    loss += value_loss({.values = values[i].flat(), .targets = targets_}, std::nullopt, grads_[i]);
  critics_->backward(grad_views_, {.parameters = gradient_});
  descend_values(TwinCriticOptions::critic_group, loss, values[0].flat());
}

TwinCriticLearner::Judgement TwinCriticLearner::judge(Network& critics, ConstMatrix observations,
                                                      ConstMatrix actions) {
  const auto values = critics.forward(sync_.parameters(), learning_inputs(observations, actions));
  const float share = 1 / static_cast<float>(actions.rows);
  Judgement judgement{0, action_grads_.reshape(actions.rows, actions.columns)};
  for (std::size_t row = 0; row < actions.rows; ++row) {
    const std::size_t lower = values.back().data[row] < values.front().data[row] ? 1 : 0;
    grads_[lower][row] = -share;
    grads_[1 - lower][row] = 0;
    judgement.loss -= share * values[lower].data[row];
  }
  critics.backward(std::span(grad_views_).first(values.size()),
                   {.actions = judgement.action_grads});
  return judgement;
}

}  // namespace rltrain
