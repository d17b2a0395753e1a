#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace rltrain {

/// tanh(mean + std × noise) for each row, as a differentiable function of the mean and the log
/// standard deviation (Haarnoja et al., 2018). The log standard deviation is clamped to [-20, 2].
class SquashedGaussian {
 public:
  /// `noise` is standard normal. It and `log_stds` must last until `backward`.
  void sample(ConstMatrix means, ConstMatrix log_stds, ConstMatrix noise);

  ConstMatrix actions() const { return actions_.view(); }
  std::span<const float> log_probabilities() const { return log_probabilities_; }

  /// Backpropagates a loss's gradients with respect to the actions and to each row's
  /// log-probability.
  void backward(ConstMatrix action_grads, float log_probability_grad, Matrix mean_grads,
                Matrix log_std_grads) const;

 private:
  ConstMatrix log_stds_, noise_;
  MatrixBuffer stds_, pre_tanh_, actions_, tails_;
  std::vector<float> log_probabilities_;
};

}  // namespace rltrain
