#include "rl/normalizer_accumulator.hpp"

#include <utility>

namespace rltrain {

std::span<double> NormalizerAccumulator::accumulate(const Rollout& rollout,
                                                    const Normalizers& reference) {
  increment_.assign(reference.increment_size(), 0.0);
  discounted_.clear();
  const ConstMatrix observations = rollout.columns[column::observations];
  Range stretch;  // Consecutive rows that all hold steps.
  for (std::size_t t = 0; t < rollout.duration(); ++t) {
    for (std::size_t env_index = 0; env_index < rollout.num_envs(); ++env_index) {
      if (t >= rollout.lengths[env_index]) continue;
      if (const std::size_t row = rollout.row_of(t, env_index); row != stretch.end())
        reference.observations.accumulate(observations.slice(std::exchange(stretch, {row, 0})),
                                          increment_);
      ++stretch.size;
      const double reward = rollout.reward(t, env_index);
      if (const auto bound = reference.return_bound) {
        raise_bound(env_index, reward, rollout.done(t, env_index), *bound, increment_.back());
      } else {
        const bool starts = rollout.at(column::starts, t, env_index) != 0;
        discounted_.push_back(add_reward(env_index, starts, reward));
      }
    }
  }
  reference.observations.accumulate(observations.slice(stretch), increment_);
  // The bound must follow the returns even if the normalisers are frozen.
  if (options_.freeze_normalizers) std::fill(increment_.begin(), increment_.end() - 1, 0.0);
  reference.returns.accumulate(
      {discounted_.data(), discounted_.size(), 1},
      std::span(increment_).subspan(reference.observations.increment_size()));
  return increment_;
}

void NormalizerAccumulator::accumulate(std::size_t env_index, const Transition& step,
                                       const Normalizers& reference, std::span<double> increment) {
  reference.observations.accumulate({step.observation.data(), 1, step.observation.size()},
                                    increment);
  if (const auto bound = reference.return_bound)
    return raise_bound(env_index, step.reward, step.done, *bound, increment.back());
  const float discounted = add_reward(env_index, step.starts, step.reward);
  reference.returns.accumulate({&discounted, 1, 1},
                               increment.subspan(reference.observations.increment_size()));
}

float NormalizerAccumulator::add_reward(std::size_t env_index, bool starts, double reward) {
  double& discounted = returns_[env_index];
  discounted = (starts ? 0 : gamma_ * discounted) + options_.shaped(reward);
  return static_cast<float>(discounted);
}

// A critic bootstraps across a truncation, so the return goes on too.
void NormalizerAccumulator::raise_bound(std::size_t env_index, double reward, DoneType done,
                                        double bound, double& excess) {
  double& discounted = returns_[env_index];
  discounted = gamma_ * discounted + options_.clipped(options_.shaped(reward));
  excess = std::max(excess, std::abs(discounted) - bound);
  if (done == DoneType::terminated) discounted = 0;
}

}  // namespace rltrain
