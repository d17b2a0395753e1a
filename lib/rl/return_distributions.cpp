#include "rl/return_distributions.hpp"

#include <algorithm>

namespace rltrain {

std::vector<float> support_atoms(std::size_t bins) {
  std::vector<float> atoms(bins);
  for (std::size_t i = 0; i < bins; ++i)
    atoms[i] = support_limit * (2 * static_cast<float>(i) / static_cast<float>(bins - 1) - 1);
  return atoms;
}

void ReturnDistributions::assign(ConstMatrix logits) {
  const simd::Kernels& kernels = simd::kernels();
  const std::size_t count = logits.rows, bins = logits.columns;
  if (atoms_.size() != bins) atoms_ = support_atoms(bins);
  const Matrix logs = logs_.reshape(bins, count);
  const Matrix probabilities = probabilities_.reshape(bins, count);
  entropies_.resize(count);
  kernels.transpose(logits, logs);
  kernels.softmax({logs, probabilities, entropies_.data()});
  means_.assign(count, 0);
  for (std::size_t i = 0; i < bins; ++i)
    kernels.add_scaled(atoms_[i], probabilities.row(i).data(), means_);
}

void ReturnDistributions::mean_gradient(std::span<const float> mean_grads, Matrix logit_grads) {
  const ConstMatrix probabilities = probabilities_.view();
  const Matrix grads = grads_.reshape(probabilities.rows, probabilities.columns);
  for (std::size_t i = 0; i < grads.rows; ++i) {
    for (std::size_t j = 0; j < grads.columns; ++j)
      grads.row(i)[j] = mean_grads[j] * probabilities.row(i)[j] * (atoms_[i] - means_[j]);
  }
  simd::kernels().transpose(grads, logit_grads);
}

void ReturnDistributions::project(std::span<const float> offsets, std::span<const float> discounts,
                                  Matrix targets) const {
  const ConstMatrix probabilities = probabilities_.view();
  const auto last = static_cast<float>(atoms_.size() - 1);
  const float atoms_per_unit = last / (2 * support_limit);
  std::ranges::fill(targets.flat(), 0.0F);
  for (std::size_t i = 0; i < probabilities.rows; ++i) {
    for (std::size_t j = 0; j < probabilities.columns; ++j) {
      const float value = offsets[j] + discounts[j] * atoms_[i];
      // In this order of arguments, a NaN gives place 0, and not an index out of range.
      const float place = std::min(last, std::max(0.0F, (value + support_limit) * atoms_per_unit));
      const auto below = static_cast<int>(std::min(place, last - 1));
      const float share_above = place - static_cast<float>(below);
      const float probability = probabilities.row(i)[j];
      targets.row(below)[j] += probability * (1 - share_above);
      targets.row(below + 1)[j] += probability * share_above;
    }
  }
}

double ReturnDistributions::cross_entropy(ConstMatrix targets, std::span<const float> weights,
                                          Matrix logit_grads) {
  const simd::Kernels& kernels = simd::kernels();
  const std::size_t count = targets.columns;
  factors_.assign(count, 1 / static_cast<float>(count));
  if (!weights.empty()) kernels.multiply_each(weights.data(), factors_.data(), factors_);
  const Matrix grads = grads_.reshape(targets.rows, count);
  double loss = 0;
  for (std::size_t i = 0; i < targets.rows; ++i) {
    // The gradient is factor × (p - target). Its row first holds factor × target.
    const std::span<float> row = grads.row(i);
    kernels.multiply_each(factors_.data(), targets.row(i).data(), row);
    loss -= kernels.dot(row, logs_.view().row(i).data());
    for (std::size_t j = 0; j < count; ++j)
      row[j] = factors_[j] * probabilities_.view().row(i)[j] - row[j];
  }
  kernels.transpose(grads, logit_grads);
  return loss;
}

}  // namespace rltrain
