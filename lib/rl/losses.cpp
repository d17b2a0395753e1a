#include "rl/losses.hpp"

#include <algorithm>
#include <cmath>

#include "simd/kernels.hpp"

namespace rltrain {
namespace {

/// One sample's share of a mean. A mean over nothing is 0.
float share_of(std::span<const float> samples) {
  return 1 / static_cast<float>(std::max<std::size_t>(samples.size(), 1));
}

}  // namespace

double policy_gradient_loss(const PolicySamples& samples, std::span<float> grads) {
  const float share = share_of(grads);
  double loss = 0;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    grads[i] = -share * samples.advantages[i];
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

  const float share = share_of(grads);
  const auto limit = static_cast<float>(clip);
  Surrogate sum;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    const float ratio = ratios[i];
    const float held = std::clamp(ratio, 1 - limit, 1 + limit);
    const float gain = ratio * samples.advantages[i];
    const float held_gain = held * samples.advantages[i];
    sum.loss -= std::min(gain, held_gain);
    sum.kl += ratio - 1 - log_ratio(i);
    sum.clip_fraction += held != ratio ? 1 : 0;
    grads[i] = held_gain < gain ? 0 : -share * gain;
  }
  return {share * sum.loss, share * sum.kl, share * sum.clip_fraction};
}

double value_loss(const ValueSamples& samples, std::optional<double> clip, std::span<float> grads) {
  const float share = share_of(grads);
  double loss = 0;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    float error = samples.values[i] - samples.targets[i];
    grads[i] = 2 * share * error;
    if (clip) {
      const auto limit = static_cast<float>(*clip);
      const float old = samples.old_values[i];
      const float held_error =
          std::clamp(samples.values[i], old - limit, old + limit) - samples.targets[i];
      if (std::abs(held_error) > std::abs(error)) {
        error = held_error;
        grads[i] = 0;
      }
    }
    loss += error * error;
  }
  return share * loss;
}

double huber_loss(const ValueSamples& samples, double delta, std::span<float> grads) {
  const float share = share_of(grads);
  const auto limit = static_cast<float>(delta);
  double loss = 0;
  for (std::size_t i = 0; i < grads.size(); ++i) {
    const float error = samples.values[i] - samples.targets[i];
    const float held = std::clamp(error, -limit, limit);
    grads[i] = share * held;
    loss += held * (error - held / 2);
  }
  return share * loss;
}

}  // namespace rltrain
