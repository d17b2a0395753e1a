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
};

struct Discounting {
  double gamma;
  double lambda;
};

/// Generalised advantage estimation (Schulman et al., 2016):
///     δ[t] = r[t] + γ V(next) - V[t],    A[t] = δ[t] + γ λ A[t + 1] within an episode.
/// At λ = 1, A + V is the n-step return.
void estimate_advantages(const Trajectories& steps, Discounting discounting,
                         std::span<float> advantages);

}  // namespace rltrain
