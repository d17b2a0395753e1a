#include "rl/squashed_gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "simd/kernels.hpp"

namespace rltrain {
namespace {

float clamp_log_std(float log_std) { return std::clamp(log_std, -20.0F, 2.0F); }

}  // namespace

// log(1 - tanh² u) = 2 (log 2 - |u| - log(1 + e^(-2|u|))), which stays exact where tanh rounds
// to 1.
void SquashedGaussian::sample(ConstMatrix means, ConstMatrix log_stds, ConstMatrix noise) {
  const simd::Kernels& kernels = simd::kernels();
  log_stds_ = log_stds;
  noise_ = noise;
  const auto shaped = [&](MatrixBuffer& buffer) {
    return buffer.reshape(means.rows, means.columns).flat();
  };
  const std::span<float> stds = shaped(stds_), pre_tanh = shaped(pre_tanh_), tails = shaped(tails_);
  std::ranges::transform(log_stds.flat(), stds.begin(), clamp_log_std);
  kernels.exp(stds.data(), stds);
  for (std::size_t i = 0; i < pre_tanh.size(); ++i) {
    pre_tanh[i] = means.data[i] + stds[i] * noise.data[i];
    tails[i] = -2 * std::abs(pre_tanh[i]);
  }
  kernels.activate(Activation::tanh, pre_tanh.data(), shaped(actions_));
  kernels.exp(tails.data(), tails);

  constexpr float constant = 0.918938533F + 2 * std::numbers::ln2_v<float>;  // log √(2π) + 2 log 2.
  log_probabilities_.assign(means.rows, 0);
  for (std::size_t row = 0, i = 0; row < means.rows; ++row) {
    for (std::size_t column = 0; column < means.columns; ++column, ++i) {
      log_probabilities_[row] += 2 * (std::abs(pre_tanh[i]) + std::log(1 + tails[i])) -
                                 noise.data[i] * noise.data[i] / 2 -
                                 clamp_log_std(log_stds.data[i]) - constant;
    }
  }
}

// ∂a/∂u = 1 - a²,  ∂log p/∂u = 2a,  ∂u/∂log σ = σ × noise. log p also has a direct term -log σ.
void SquashedGaussian::backward(ConstMatrix action_grads, float log_probability_grad,
                                Matrix mean_grads, Matrix log_std_grads) const {
  for (std::size_t i = 0; i < mean_grads.size(); ++i) {
    const float action = actions().data[i];
    const float grad =
        action_grads.data[i] * (1 - action * action) + 2 * action * log_probability_grad;
    mean_grads.data[i] = grad;
    const bool is_unclamped = clamp_log_std(log_stds_.data[i]) == log_stds_.data[i];
    log_std_grads.data[i] =
        is_unclamped ? grad * stds_.view().data[i] * noise_.data[i] - log_probability_grad : 0;
  }
}

}  // namespace rltrain
