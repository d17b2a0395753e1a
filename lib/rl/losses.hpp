// Losses as pure functions. Each is a mean over its samples, and writes its derivative with
// respect to the first of its inputs into `grads`.
#pragma once

#include <optional>
#include <span>

namespace rltrain {

struct PolicySamples {
  std::span<const float> log_probabilities;
  std::span<const float> advantages;
  std::span<const float> old_log_probabilities{};  // From the behaviour policy.
};

/// -A log π (Williams, 1992).
double policy_gradient_loss(const PolicySamples& samples, std::span<float> grads);

struct Surrogate {
  double loss = 0;
  double kl = 0;  // ρ - 1 - log ρ, an unbiased estimate that is never negative.
  double clip_fraction = 0;
};

/// PPO's loss: -min(ρ A, clip(ρ, 1 - ε, 1 + ε) A), with ρ = π / π_old (Schulman et al., 2017).
Surrogate clipped_surrogate_loss(const PolicySamples& samples, double clip, std::span<float> grads);

struct ValueSamples {
  std::span<const float> values;
  std::span<const float> targets;
  std::span<const float> old_values{};  // Needed only for clipping.
  std::span<const float> weights{};     // Each sample's loss weight. Empty if all are 1.

  float weight(std::size_t i) const { return weights.empty() ? 1 : weights[i]; }
};

/// (V - target)². With `clip`: max((V - target)², (clamp(V, V_old ± clip) - target)²).
double value_loss(const ValueSamples& samples, std::optional<double> clip, std::span<float> grads);

/// The Huber loss. With e = V - target: e² / 2 if |e| ≤ delta, else delta × (|e| - delta / 2).
double huber_loss(const ValueSamples& samples, double delta, std::span<float> grads);

/// -log softmax(logits) · target, for one sample whose `target` sums to 1.
double cross_entropy(std::span<const float> logits, std::span<const float> target,
                     std::span<float> grads);

}  // namespace rltrain
