#include "rl/policy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

std::size_t best_choice(std::span<const float> scores, std::span<const float> mask) {
  const auto sort_key = [&](std::size_t i) {
    return std::pair(mask.empty() || mask[i] != 0, scores[i]);
  };
  std::size_t best = 0;
  for (std::size_t i = 1; i < scores.size(); ++i) {
    if (sort_key(i) > sort_key(best)) best = i;
  }
  return best;
}

Policy::Policy(const Spaces& spaces) : has_mask_(spaces.has_action_mask) {
  std::size_t mask = spaces.row_layout()[Role::action_mask].offset;
  std::size_t column = 0;
  for (const ActionPart& part : spaces.action) {
    if (part.is_discrete()) {
      choices_.push_back({column++, output_width_, part.choices, mask});
      mask += part.choices;
      output_width_ += part.choices;
    } else {
      for (std::size_t i = 0; i < part.width(); ++i) reals_.push_back({column++, output_width_++});
    }
  }
}

void Policy::assign(ConstMatrix outputs, std::span<const float> log_std, ConstMatrix observations) {
  check_equal(outputs.columns, output_width_);
  check_equal(log_std.size(), reals_.size());
  if (has_mask_) check_equal(observations.rows, outputs.rows);
  outputs_ = outputs;
  observations_ = observations;
  constexpr float log_root_two_pi = 0.918938533F;
  log_density_at_mean_ = 0;
  for (std::size_t i = 0; i < reals_.size(); ++i) {
    reals_[i].std = std::exp(log_std[i]);
    log_density_at_mean_ -= log_std[i] + log_root_two_pi;
  }
  if (!choices_.empty()) normalize_logits();
}

std::span<const float> Policy::mask_of(std::size_t row, const Choice& choice) const {
  return has_mask_ ? observations_.row(row).subspan(choice.mask, choice.count)
                   : std::span<const float>();
}

void Policy::normalize_logits() {
  const Matrix logs = log_probabilities_.reshape(outputs_.rows, output_width_);
  const Matrix probabilities = probabilities_.reshape(outputs_.rows, output_width_);
  for (std::size_t row = 0; row < outputs_.rows; ++row) {
    for (const Choice& choice : choices_) {
      const auto logits = logs.row(row).subspan(choice.output, choice.count);
      const std::span<const float> mask = mask_of(row, choice);
      for (std::size_t i = 0; i < choice.count; ++i)
        logits[i] =
            mask.empty() || mask[i] != 0 ? outputs_.row(row)[choice.output + i] : forbidden_logit;
      const float largest = std::ranges::max(logits);
      for (float& log : logits) log -= largest;
    }
  }
  simd::kernels().exp(logs.data, probabilities.flat());
  for (std::size_t row = 0; row < outputs_.rows; ++row) {
    for (const Choice& choice : choices_) {
      const auto weights = probabilities.row(row).subspan(choice.output, choice.count);
      const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
      const float log_total = std::log(total);
      for (float& weight : weights) weight /= total;
      for (float& log : logs.row(row).subspan(choice.output, choice.count)) log -= log_total;
    }
  }
}

float Policy::sample(std::size_t row, Random& random, std::span<float> action) const {
  for (const Choice& choice : choices_) {
    const float* probabilities = &probabilities_.view().row(row)[choice.output];
    double remaining = random.uniform();
    std::size_t index = 0;
    for (; index + 1 < choice.count && remaining >= probabilities[index]; ++index)
      remaining -= probabilities[index];
    // Rounding can leave the draw past the last choice that is possible.
    while (index > 0 && probabilities[index] == 0) --index;
    action[choice.action] = static_cast<float>(index);
  }
  for (const Real& real : reals_) {
    action[real.action] =
        outputs_.row(row)[real.output] + real.std * static_cast<float>(random.normal());
  }
  return log_probability(row, action);
}

void Policy::probabilities(std::size_t row, std::span<float> result) const {
  float* next = result.data();
  for (const Choice& choice : choices_)
    next = std::copy_n(&probabilities_.view().row(row)[choice.output], choice.count, next);
}

void Policy::mode(std::size_t row, std::span<float> action) const {
  for (const Choice& choice : choices_) {
    const auto logits = outputs_.row(row).subspan(choice.output, choice.count);
    action[choice.action] = static_cast<float>(best_choice(logits, mask_of(row, choice)));
  }
  for (const Real& real : reals_) action[real.action] = outputs_.row(row)[real.output];
}

float Policy::log_probability(std::size_t row, std::span<const float> action) const {
  float log = log_density_at_mean_;
  for (const Choice& choice : choices_) {
    log += log_probabilities_.view().row(
        row)[choice.output + static_cast<std::size_t>(action[choice.action])];
  }
  for (const Real& real : reals_) {
    const float z = (action[real.action] - outputs_.row(row)[real.output]) / real.std;
    log -= z * z / 2;
  }
  return log;
}

float Policy::entropy(std::size_t row, const Choice& choice) const {
  float sum = 0;
  for (std::size_t i = choice.output; i < choice.output + choice.count; ++i) {
    sum -= probabilities_.view().row(row)[i] * log_probabilities_.view().row(row)[i];
  }
  return sum;
}

float Policy::entropy(std::size_t row) const {
  float sum = static_cast<float>(reals_.size()) / 2 - log_density_at_mean_;
  for (const Choice& choice : choices_) sum += entropy(row, choice);
  return sum;
}

// Categorical: ∂log p[a]/∂logit[i] = [i = a] - p[i],  ∂H/∂logit[i] = -p[i] (log p[i] + H).
// Gaussian, with z = (a - μ) / σ: ∂log p/∂μ = z / σ,  ∂log p/∂log σ = z² - 1,  ∂H/∂log σ = 1.
void Policy::backward(ConstMatrix actions, const Grads& grads, Matrix output_gradient,
                      std::span<float> log_std_gradient) const {
  std::ranges::fill(log_std_gradient, 0.0F);
  for (std::size_t row = 0; row < outputs_.rows; ++row) {
    const float grad = grads.log_probability[row];
    const std::span<float> gradient = output_gradient.row(row);
    for (const Choice& choice : choices_) {
      const float choice_entropy = entropy(row, choice);
      for (std::size_t i = choice.output; i < choice.output + choice.count; ++i) {
        const float log_p_plus_entropy = log_probabilities_.view().row(row)[i] + choice_entropy;
        gradient[i] =
            -probabilities_.view().row(row)[i] * (grad + grads.entropy * log_p_plus_entropy);
      }
      gradient[choice.output + static_cast<std::size_t>(actions.row(row)[choice.action])] += grad;
    }
    for (std::size_t i = 0; i < reals_.size(); ++i) {
      const Real& real = reals_[i];
      const float z = (actions.row(row)[real.action] - outputs_.row(row)[real.output]) / real.std;
      gradient[real.output] = grad * z / real.std;
      log_std_gradient[i] += grad * (z * z - 1) + grads.entropy;
    }
  }
}

Range log_std_range(const ParameterLayout& layout) {
  const Parameter* log_std = layout.find("log_std");
  return log_std != nullptr ? log_std->range : Range{};
}

}  // namespace rltrain
