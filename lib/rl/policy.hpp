// The action distribution that a network's outputs parameterise.
#pragma once

#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "base/parameters.hpp"
#include "base/random.hpp"
#include "rl/spaces/spaces.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// The logit of a masked action. It is finite so that p × log p is 0 and not NaN.
inline constexpr float forbidden_logit = -1e30F;

/// The index of the highest score that `mask` allows, the first on a tie. An empty mask allows all.
std::size_t best_choice(std::span<const float> scores, std::span<const float> mask);

/// One distribution for each row of a batch. The parts of an action are independent: a discrete
/// part is categorical, with logits as outputs; a real part is Gaussian, with means as outputs and
/// one learned log standard deviation for each dimension. Actions here are not clipped, and
/// discrete ones count from 0.
class Policy {
 public:
  explicit Policy(const Spaces& spaces);

  std::size_t output_width() const { return output_width_; }
  std::size_t log_std_width() const { return reals_.size(); }

  /// `observations` are read only for their action masks. They and `outputs` must outlive the calls
  /// below.
  void assign(ConstMatrix outputs, std::span<const float> log_std, ConstMatrix observations = {});

  /// Row i draws from randoms[random_of_row[i]].
  void sample(std::span<Random> randoms, std::span<const std::size_t> random_of_row,
              Matrix actions) const;
  /// The most likely action.
  void mode(std::size_t row, std::span<float> action) const;
  float log_probability(std::size_t row, std::span<const float> action) const;
  /// `log_probability` for the rows from `first_row` on.
  void log_probabilities(ConstMatrix actions, std::span<float> result,
                         std::size_t first_row = 0) const;
  /// The sum of all rows' entropies.
  double total_entropy() const;
  /// Writes the probability of every choice, with the discrete parts concatenated.
  void probabilities(std::size_t row, std::span<float> result) const;

  /// A loss's derivatives with respect to each row's log-probability and entropy.
  struct Grads {
    std::span<const float> log_probability;
    float entropy;
  };
  /// Backpropagates `grads` to the network's outputs and the log standard deviations.
  void backward(ConstMatrix actions, const Grads& grads, Matrix output_gradient,
                std::span<float> log_std_gradient) const;

 private:
  struct Choice {
    std::size_t action;  // The part's column in an action.
    Range outputs;
    std::size_t mask;  // The first column of its mask in an observation.
    simd::Categoricals batch{};
  };
  struct Real {
    std::size_t action;
    std::size_t output;
    float std = 1;
  };

  std::span<const float> mask_of(std::size_t row, const Choice& choice) const;
  void normalize_logits();

  std::vector<Choice> choices_;
  std::vector<Real> reals_;
  std::size_t output_width_ = 0;

  bool has_mask_;

  ConstMatrix outputs_;
  ConstMatrix observations_;
  /// These have a column for each row of the batch, so that the kernels vectorise over the batch.
  MatrixBuffer logs_, probabilities_, entropies_;
  mutable MatrixBuffer logit_gradient_;
  mutable Floats column_;
  float log_density_at_mean_ = 0;
};

/// Where a policy's log standard deviations lie in the parameters. Empty if no action is real.
Range log_std_range(const ParameterLayout& layout);

}  // namespace rltrain
