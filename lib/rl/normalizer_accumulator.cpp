#include "rl/normalizer_accumulator.hpp"

namespace rltrain {

std::span<double> NormalizerAccumulator::accumulate(const Rollout& rollout,
                                                    const Normalizers& reference) {
  increment_.assign(reference.increment_size(), 0.0);
  for (std::size_t env_index = 0; env_index < rollout.num_envs(); ++env_index) {
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t)
      accumulate(env_index, rollout.transition(t, env_index), reference, increment_);
  }
  return increment_;
}

void NormalizerAccumulator::accumulate(std::size_t env_index, const Transition& step,
                                       const Normalizers& reference, std::span<double> increment) {
  reference.observations.accumulate(step.observation, increment);
  if (step.starts) returns_[env_index] = 0;
  returns_[env_index] = gamma_ * returns_[env_index] + options_.shaped(step.reward);
  const auto discounted = static_cast<float>(returns_[env_index]);
  reference.returns.accumulate({&discounted, 1},
                               increment.subspan(reference.observations.increment_size()));
}

}  // namespace rltrain
