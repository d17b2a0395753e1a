// The action distribution that a network's outputs parameterise.
#pragma once

#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "base/parameters.hpp"
#include "base/random.hpp"
#include "rl/spaces/spaces.hpp"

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

  /// Returns the action's log-probability.
  float sample(std::size_t row, Random& random, std::span<float> action) const;
  /// The most likely action.
  void mode(std::size_t row, std::span<float> action) const;
  float log_probability(std::size_t row, std::span<const float> action) const;
  float entropy(std::size_t row) const;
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
    std::size_t output;
    std::size_t count;
    std::size_t mask;  // The first column of its mask in an observation.
  };
  struct Real {
    std::size_t action;
    std::size_t output;
    float std = 1;
  };

  std::span<const float> mask_of(std::size_t row, const Choice& choice) const;
  void normalize_logits();
  float entropy(std::size_t row, const Choice& choice) const;

  std::vector<Choice> choices_;
  std::vector<Real> reals_;
  std::size_t output_width_ = 0;

  bool has_mask_;

  ConstMatrix outputs_;
  ConstMatrix observations_;
  MatrixBuffer probabilities_;
  MatrixBuffer log_probabilities_;
  float log_density_at_mean_ = 0;
};

/// Where a policy's log standard deviations lie in the parameters. Empty if no action is real.
Range log_std_range(const ParameterLayout& layout);

}  // namespace rltrain
