#include "rl/policy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"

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
      choices_.push_back({column++, {output_width_, part.choices}, mask});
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
  return has_mask_ ? observations_.row(row).subspan(choice.mask, choice.outputs.size)
                   : std::span<const float>();
}

void Policy::normalize_logits() {
  const std::size_t rows = outputs_.rows;
  const Matrix logs = logs_.reshape(output_width_, rows);
  const Matrix probabilities = probabilities_.reshape(output_width_, rows);
  float* entropies = entropies_.reshape(choices_.size(), rows).data;
  simd::kernels().transpose(outputs_, logs);
  for (Choice& choice : choices_) {
    choice.batch = {logs.slice(choice.outputs), probabilities.slice(choice.outputs), entropies};
    entropies += rows;
    for (std::size_t i = 0; has_mask_ && i < choice.outputs.size; ++i) {
      float* const logits = choice.batch.logs.row(i).data();
      for (std::size_t row = 0; row < rows; ++row) {
        // A lookup, since the CPU would mispredict a branch on the mask.
        const float allowed_or_not[] = {logits[row], forbidden_logit};
        logits[row] = allowed_or_not[observations_.row(row)[choice.mask + i] == 0];
      }
    }
    simd::kernels().softmax(choice.batch);
  }
}

void Policy::sample(std::span<Random> randoms, std::span<const std::size_t> random_of_row,
                    Matrix actions) const {
  const std::size_t rows = outputs_.rows;
  column_.resize(rows);
  for (const Choice& choice : choices_) {
    for (std::size_t row = 0; row < rows; ++row)
      column_[row] = randoms[random_of_row[row]].uniform_float();
    simd::kernels().sample_choices(choice.batch, column_.data());
    for (std::size_t row = 0; row < rows; ++row) actions.row(row)[choice.action] = column_[row];
  }
  for (const Real& real : reals_) {
    for (std::size_t row = 0; row < rows; ++row) {
      const auto noise = static_cast<float>(randoms[random_of_row[row]].normal());
      actions.row(row)[real.action] = outputs_.row(row)[real.output] + real.std * noise;
    }
  }
}

void Policy::probabilities(std::size_t row, std::span<float> result) const {
  float* next = result.data();
  for (const Choice& choice : choices_) {
    for (std::size_t i = 0; i < choice.outputs.size; ++i)
      *next++ = choice.batch.probabilities.row(i)[row];
  }
}

void Policy::mode(std::size_t row, std::span<float> action) const {
  for (const Choice& choice : choices_) {
    const auto logits = choice.outputs.of(outputs_.row(row));
    action[choice.action] = static_cast<float>(best_choice(logits, mask_of(row, choice)));
  }
  for (const Real& real : reals_) action[real.action] = outputs_.row(row)[real.output];
}

void Policy::log_probabilities(ConstMatrix actions, std::span<float> result,
                               std::size_t first_row) const {
  std::ranges::fill(result, log_density_at_mean_);
  for (const Choice& choice : choices_) {
    const ConstMatrix logs = choice.batch.logs;
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] +=
          logs.row(static_cast<std::uint32_t>(actions.row(i)[choice.action]))[first_row + i];
  }
  for (const Real& real : reals_) {
    const float precision = 1 / real.std;
    for (std::size_t i = 0; i < result.size(); ++i) {
      const float z =
          (actions.row(i)[real.action] - outputs_.row(first_row + i)[real.output]) * precision;
      result[i] -= z * z / 2;
    }
  }
}

float Policy::log_probability(std::size_t row, std::span<const float> action) const {
  float log = 0;
  log_probabilities({action.data(), 1, action.size()}, {&log, 1}, row);
  return log;
}

double Policy::total_entropy() const {
  const std::span<const float> categorical = entropies_.view().flat();
  const double gaussian = static_cast<double>(reals_.size()) / 2 - log_density_at_mean_;
  return std::reduce(categorical.begin(), categorical.end()) +
         gaussian * static_cast<double>(outputs_.rows);
}

void Policy::backward(ConstMatrix actions, const Grads& grads, Matrix output_gradient,
                      std::span<float> log_std_gradient) const {
  const std::size_t rows = outputs_.rows;
  if (!choices_.empty()) {
    const Matrix transposed = logit_gradient_.reshape(output_width_, rows);
    column_.resize(rows);
    for (const Choice& choice : choices_) {
      for (std::size_t row = 0; row < rows; ++row) column_[row] = actions.row(row)[choice.action];
      simd::kernels().softmax_gradient(
          choice.batch, {column_.data(), grads.log_probability.data(), grads.entropy},
          transposed.slice(choice.outputs));
    }
    simd::kernels().transpose(transposed, output_gradient);
  }
  // With z = (a - μ) / σ: ∂log p/∂μ = z / σ,  ∂log p/∂log σ = z² - 1,  ∂H/∂log σ = 1.
  for (std::size_t i = 0; i < reals_.size(); ++i) {
    const Real real = reals_[i];
    const float precision = 1 / real.std;
    float sum = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const float grad = grads.log_probability[row];
      const float z = (actions.row(row)[real.action] - outputs_.row(row)[real.output]) * precision;
      output_gradient.row(row)[real.output] = grad * z * precision;
      sum += grad * (z * z - 1);
    }
    log_std_gradient[i] = sum + grads.entropy * static_cast<float>(rows);
  }
}

Range log_std_range(const ParameterLayout& layout) {
  const Parameter* log_std = layout.find("log_std");
  return log_std != nullptr ? log_std->range : Range{};
}

}  // namespace rltrain
