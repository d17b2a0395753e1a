#pragma once

#include <vector>

#include "base/matrix.hpp"

namespace rltrain {

/// tanh(mean + std × noise) for each row, as a differentiable function of the mean and the log
/// standard deviation (Haarnoja et al., 2018). That is held between -20 and 2.
class SquashedGaussian {
 public:
  /// `noise` is standard normal. It and `log_stds` must last until `backward`.
  void sample(ConstMatrix means, ConstMatrix log_stds, ConstMatrix noise);

  ConstMatrix actions() const { return actions_.view(); }
  std::span<const float> log_probabilities() const { return log_probabilities_; }

  /// From a loss's derivatives by the actions, and by each row's log-probability.
  void backward(ConstMatrix action_grads, float log_probability_grad, Matrix mean_grads,
                Matrix log_std_grads) const;

 private:
  ConstMatrix log_stds_, noise_;
  MatrixBuffer stds_, sums_, actions_, tails_;
  std::vector<float> log_probabilities_;
};

}  // namespace rltrain
