#include "algo/on_policy/advantage_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "rl/advantages.hpp"

namespace rltrain {
namespace {

constexpr std::size_t cache_sized_batch = 256;

/// The count, sum and sum of squares of some values. Those of several workers can be added up.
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

AdvantageEstimator::AdvantageEstimator(const OnPolicyOptions& options,
                                       const LearnerContext& context, const Samples& samples)
    : options_(options),
      samples_(samples),
      sync_(context.sync),
      recorder_(context.recorder),
      summarizer_(context.summarizer),
      explained_variance_(recorder_.declare("explained_variance")),
      critic_(context.architecture.make_network({"value"})) {}

void AdvantageEstimator::predict_values() {
  const std::size_t sequences_at_once =
      samples_.has_memory() ? std::max<std::size_t>(cache_sized_batch / options_.sequence, 1)
                            : cache_sized_batch;
  for (std::size_t first = 0; first < samples_.sequence_count(); first += sequences_at_once) {
    batch_.select(Range{first, std::min(sequences_at_once, samples_.sequence_count() - first)});
    batch_.scatter(critic_->forward(sync_.parameters(), batch_.inputs())[0].flat(), values);
  }
}

void AdvantageEstimator::predict_final_values() {
  final_values_.resize(samples_.truncated.size());
  for (std::size_t first = 0; first < final_values_.size(); first += cache_sized_batch) {
    const std::size_t rows = std::min(cache_sized_batch, final_values_.size() - first);
    no_starts_.resize(rows);
    const NetworkInputs inputs{
        .observations = samples_.final_observations.view().slice(first, rows),
        .packed = {.starts = no_starts_,
                   .states = samples_.final_states.view().slice(first, rows)}};
    std::ranges::copy(critic_->forward(sync_.parameters(), inputs)[0].flat(),
                      &final_values_[first]);
  }
}

void AdvantageEstimator::estimate() {
  predict_final_values();
  advantages.resize(samples_.size());
  estimate_advantages({.rewards = samples_.rewards,
                       .values = values,
                       .dones = samples_.dones,
                       .final_values = final_values_},
                      {.gamma = options_.gamma, .lambda = options_.lambda}, advantages);
  returns.resize(samples_.size());
  std::ranges::transform(advantages, values, returns.begin(), std::plus());
  record_explained_variance();
  summarizer_.observe("advantages", advantages);
  if (options_.normalize_advantages) normalize_advantages();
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
