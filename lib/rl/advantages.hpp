#pragma once

#include <span>

#include "rl/done_type.hpp"

namespace rltrain {

/// Steps in time order, episode after episode. The last step must be terminated or truncated.
struct Trajectories {
  std::span<const float> rewards;
  std::span<const float> values;  // V of the observation before each step.
  std::span<const DoneType> dones;
  std::span<const float> final_values;  // V after each truncated step, in order.
  /// log π(a) - log μ(a) for off-policy data, where μ is the behaviour policy. Empty if on-policy.
  std::span<const float> log_ratios{};
};

struct Discounting {
  double gamma;
  double lambda;
};

/// Generalised advantage estimation (Schulman et al., 2016):
///     δ[t] = r[t] + γ V(next) - V[t],    A[t] = δ[t] + γ λ A[t + 1] within an episode.
/// At λ = 1, A + V is the n-step return.
///
/// With `log_ratios` it is V-trace (Espeholt et al., 2018), with ρ̄ = c̄ = 1 and the paper's λ:
///     A[t] = min(1, π / μ) (δ[t] + γ λ A[t + 1]).
/// A + V is the V-trace target v. At λ = 1, A is the V-trace advantage ρ (r + γ v[t + 1] - V).
void estimate_advantages(const Trajectories& steps, Discounting discounting,
                         std::span<float> advantages);

}  // namespace rltrain
