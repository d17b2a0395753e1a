// The output of a categorical critic (Bellemare, Dabney and Munos, 2017): a distribution of the
// return over evenly spaced values, its atoms.
#pragma once

#include "simd/kernels.hpp"

namespace rltrain {

/// The atoms run from -support_limit to support_limit. The Preprocessor scales the rewards to fit.
inline constexpr float support_limit = 5;

std::vector<float> support_atoms(std::size_t bins);

/// A batch of distributions. Like simd::Categoricals, the matrices that it takes and gives as
/// `targets` have a row for each atom and a column for each distribution.
class ReturnDistributions {
 public:
  /// `logits` has a row for each distribution.
  void assign(ConstMatrix logits);

  std::span<const float> means() const { return means_; }

  /// Turns a loss's derivative with respect to each mean into its gradient for the logits:
  ///     ∂mean/∂logit[i] = p[i] (atom[i] - mean).
  void mean_gradient(std::span<const float> mean_grads, Matrix logit_grads);

  /// The distribution of  offset + discount × atom,  projected back onto the atoms: each value is
  /// clipped to the support, and its probability is shared between the two nearest atoms.
  void project(std::span<const float> offsets, std::span<const float> discounts,
               Matrix targets) const;

  /// The weighted mean of  -Σ target[i] log p[i],  and its gradient for the logits. `weights` is
  /// empty if all are 1.
  double cross_entropy(ConstMatrix targets, std::span<const float> weights, Matrix logit_grads);

 private:
  std::vector<float> atoms_, means_, entropies_, factors_;
  MatrixBuffer logs_, probabilities_, grads_;
};

}  // namespace rltrain
