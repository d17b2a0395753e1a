// What scalar and categorical critics have in common: next values, TD targets and a loss.
#pragma once

#include <optional>

#include "net/request.hpp"
#include "rl/return_distributions.hpp"

namespace rltrain {

/// The layer that holds the values that `head` predicts: the head itself, or the mean of its bins.
std::string values_of(const std::string& head, std::optional<std::size_t> bins);
/// Adds that layer to the request, if it is not the head itself.
void request_values(NetworkRequest& request, const std::string& head,
                    std::optional<std::size_t> bins);

/// The value of each next observation. A categorical critic also gives each row's logits. Their
/// distribution is shifted so that `means` is its mean, so an algorithm need only adjust `means`.
struct NextValues {
  std::span<float> means;
  ConstMatrix logits{};
};

struct TdTargets {
  std::span<const float> means;
  ConstMatrix distributions{};  // From ReturnDistributions::project. Empty for a scalar critic.
};

/// The loss of one critic's predictions.
class CriticLoss {
 public:
  /// `outputs` has a column of values, or a row of logits for each sample. The loss of values is
  /// the mean squared error, or the Huber loss if `huber` gives its delta. The loss of logits is
  /// the cross-entropy. `weights` is empty if all are 1.
  double compute(ConstMatrix outputs, const TdTargets& targets, std::span<const float> weights,
                 std::optional<double> huber);

  /// A column with each sample's value.
  ConstMatrix values() const { return values_; }
  /// The gradient for `outputs`.
  ConstMatrix grads() const { return grads_.view(); }

 private:
  ReturnDistributions distributions_;
  ConstMatrix values_;
  MatrixBuffer grads_;
};

}  // namespace rltrain
