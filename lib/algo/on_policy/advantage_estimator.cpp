#include "algo/on_policy/advantage_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace rltrain {
namespace {

/// The count, sum and sum of squares of some values. Several workers' sums can be added.
struct Sums {
  explicit Sums(std::span<const float> values) {
    double sum = 0;
    double squares = 0;
    for (const double value : values) {
      sum += value;
      squares += value * value;
    }
    sums = {static_cast<double>(values.size()), sum, squares};
  }

  double count() const { return sums[0]; }
  double mean() const { return sums[1] / count(); }
  double variance() const { return std::max(sums[2] / count() - mean() * mean(), 0.0); }

  std::array<double, 3> sums{};
};

}  // namespace

AdvantageEstimator::Workspace::Workspace(const LearnerContext& context, const Settings& settings) {
  Names heads{settings.critic};
  if (settings.vtrace) heads.emplace_back("policy");
  std::ranges::move(context.architecture.graph().recurrent_layers(), std::back_inserter(heads));
  network = context.architecture.make_network(heads);
  if (settings.vtrace) policy.emplace(context.spaces);
}

AdvantageEstimator::AdvantageEstimator(Settings settings, const LearnerContext& context,
                                       SequenceBuilder& sequences)
    : settings_(std::move(settings)),
      mask_(context.spaces.row_layout()[Role::action_mask]),
      log_std_(log_std_range(context.architecture.layout())),
      sequences_(sequences),
      samples_(sequences.samples),
      sync_(context.sync),
      recorder_(context.recorder),
      summarizer_(context.summarizer),
      explained_variance_(recorder_.declare("explained_variance")),
      threads_(context.threads),
      workspaces_(threads_, context, settings_) {
  if (settings_.vtrace) vtrace_weight_ = recorder_.declare("vtrace_weight");
}

std::span<const float> AdvantageEstimator::predict(Workspace& workspace,
                                                   const NetworkInputs& inputs) const {
  workspace.outputs = workspace.network->forward(sync_.parameters(), inputs);
  const ConstMatrix outputs = workspace.outputs[0];
  if (!settings_.values_actions) return outputs.flat();
  workspace.best_values.resize(outputs.rows);
  for (std::size_t row = 0; row < outputs.rows; ++row) {
    workspace.best_values[row] =
        outputs.row(row)[best_choice(outputs.row(row), mask_.of(inputs.observations.row(row)))];
  }
  return workspace.best_values;
}

void AdvantageEstimator::write_log_probabilities(Workspace& workspace, const Minibatch& batch) {
  const NetworkInputs& inputs = batch.inputs();
  workspace.policy->assign(workspace.outputs[1], log_std_.of(sync_.parameters().values),
                           inputs.observations);
  workspace.log_probabilities.resize(batch.size());
  workspace.policy->log_probabilities(inputs.actions, workspace.log_probabilities);
  batch.scatter(workspace.log_probabilities, log_probabilities);
}

void AdvantageEstimator::estimate() {
  values.resize(samples_.size());
  if (settings_.vtrace) log_probabilities.resize(samples_.size());
  sequences_.run([&](std::size_t thread, Minibatch& batch) -> Network& {
    Workspace& workspace = workspaces_[thread];
    batch.scatter(predict(workspace, batch.inputs()), values);
    if (settings_.vtrace) write_log_probabilities(workspace, batch);
    return *workspace.network;
  });
  estimate_from_values();
}

void AdvantageEstimator::estimate(const Minibatch& batch, std::span<const float> batch_values,
                                  std::span<const float> batch_log_probabilities) {
  values.resize(samples_.size());
  batch.scatter(batch_values, values);
  if (settings_.vtrace) {
    log_probabilities.resize(samples_.size());
    batch.scatter(batch_log_probabilities, log_probabilities);
  }
  estimate_from_values();
}

void AdvantageEstimator::predict_final_values() {
  final_values_.resize(samples_.truncated.size());
  no_starts_.resize(final_values_.size());
  threads_.for_each_block(
      final_values_.size(), sequences_.block_rows(), [&](std::size_t thread, Range rows) {
        const NetworkInputs inputs{.observations = samples_.final_observations.view().slice(rows),
                                   .packed = {.starts = rows.of(no_starts_),
                                              .states = samples_.final_states.view().slice(rows)}};
        std::ranges::copy(predict(workspaces_[thread], inputs), &final_values_[rows.offset]);
      });
}

void AdvantageEstimator::compute_log_ratios() {
  log_ratios_.resize(samples_.size());
  std::ranges::transform(log_probabilities, samples_.log_probabilities, log_ratios_.begin(),
                         std::minus());
  for (const float log_ratio : log_ratios_)
    recorder_.record(vtrace_weight_, std::exp(std::min(log_ratio, 0.0F)));
}

void AdvantageEstimator::estimate_from_values() {
  predict_final_values();
  if (settings_.vtrace) compute_log_ratios();
  advantages.resize(samples_.size());
  estimate_advantages({.rewards = samples_.rewards,
                       .values = values,
                       .dones = samples_.dones,
                       .final_values = final_values_,
                       .log_ratios = log_ratios_},
                      settings_.discounting, advantages);
  returns.resize(samples_.size());
  std::ranges::transform(advantages, values, returns.begin(), std::plus());
  record_explained_variance();
  summarizer_.observe("advantages", advantages);
  if (settings_.normalizes) normalize_advantages();
}

void AdvantageEstimator::normalize_advantages() {
  Sums pooled(advantages);
  sync_.sum(pooled.sums);
  if (pooled.count() < 2) return;  // Normalising a single advantage would make it 0.
  const double mean = pooled.mean();
  const double scale = 1 / (std::sqrt(pooled.variance()) + 1e-8);
  for (float& advantage : advantages) advantage = static_cast<float>((advantage - mean) * scale);
}

// Explained variance is 1 - Var(return - value) / Var(return). Weighting it by Var(return) makes
// the mean over rounds a ratio of sums, which one round of nearly equal returns cannot dominate.
void AdvantageEstimator::record_explained_variance() {
  const double total = Sums(returns).variance();
  if (total > 0)
    recorder_.record(explained_variance_, 1 - Sums(advantages).variance() / total, total);
}

}  // namespace rltrain
