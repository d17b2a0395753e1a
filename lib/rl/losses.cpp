#include "rl/losses.hpp"

#include <algorithm>
#include <cmath>

#include "simd/kernels.hpp"

namespace rltrain {
namespace {

/// 1 / the number of samples. The mean of no samples is taken to be 0.
float mean_scale(std::span<const float> samples) {
  return 1 / static_cast<float>(std::max<std::size_t>(samples.size(), 1));
}

}  // namespace

double policy_gradient_loss(const PolicySamples& samples, std::span<float> grads) {
  const float scale = mean_scale(grads);
  double loss = 0;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    grads[i] = -scale * samples.advantages[i];
    loss += grads[i] * samples.log_probabilities[i];
  }
  return loss;
}

Surrogate clipped_surrogate_loss(const PolicySamples& samples, double clip,
                                 std::span<float> grads) {
  const auto log_ratio = [&](std::size_t i) {
    return samples.log_probabilities[i] - samples.old_log_probabilities[i];
  };
  const std::span<float> ratios = grads;
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = log_ratio(i);
  simd::kernels().exp(ratios.data(), ratios);

  const float scale = mean_scale(grads);
  const auto limit = static_cast<float>(clip);
  Surrogate sum;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    const float ratio = ratios[i];
    const float clipped = std::clamp(ratio, 1 - limit, 1 + limit);
    const float objective = ratio * samples.advantages[i];
    const float clipped_objective = clipped * samples.advantages[i];
    sum.loss -= std::min(objective, clipped_objective);
    sum.kl += ratio - 1 - log_ratio(i);
    sum.clip_fraction += clipped != ratio ? 1 : 0;
    grads[i] = clipped_objective < objective ? 0 : -scale * objective;
  }
  return {scale * sum.loss, scale * sum.kl, scale * sum.clip_fraction};
}

double value_loss(const ValueSamples& samples, std::optional<double> clip, std::span<float> grads) {
  const float scale = mean_scale(grads);
  double loss = 0;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    float error = samples.values[i] - samples.targets[i];
    grads[i] = 2 * scale * error * samples.weight(i);
    if (clip) {
      const auto limit = static_cast<float>(*clip);
      const float old = samples.old_values[i];
      const float clipped_error =
          std::clamp(samples.values[i], old - limit, old + limit) - samples.targets[i];
      if (std::abs(clipped_error) > std::abs(error)) {
        error = clipped_error;
        grads[i] = 0;
      }
    }
    loss += error * error * samples.weight(i);
  }
  return scale * loss;
}

double huber_loss(const ValueSamples& samples, double delta, std::span<float> grads) {
  const float scale = mean_scale(grads);
  const auto limit = static_cast<float>(delta);
  double loss = 0;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    const float error = samples.values[i] - samples.targets[i];
    const float clipped = std::clamp(error, -limit, limit);
    grads[i] = scale * clipped * samples.weight(i);
    loss += clipped * (error - clipped / 2) * samples.weight(i);
  }
  return scale * loss;
}

double cross_entropy(std::span<const float> logits, std::span<const float> target,
                     std::span<float> grads) {
  const float highest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - highest);
  const double log_sum = highest + std::log(sum);
  double loss = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    loss -= target[i] * (logits[i] - log_sum);
    grads[i] = static_cast<float>(std::exp(logits[i] - log_sum)) - target[i];
  }
  return loss;
}

}  // namespace rltrain
