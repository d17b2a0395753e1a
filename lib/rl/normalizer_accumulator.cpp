#include "rl/normalizer_accumulator.hpp"

namespace rltrain {

std::span<double> NormalizerAccumulator::accumulate(const Rollout& rollout,
                                                    const Normalizers& reference) {
  increment_.assign(reference.increment_size(), 0.0);
  const auto returns_increment =
      std::span(increment_).subspan(reference.observations.increment_size());
  for (std::size_t env_index = 0; env_index < rollout.num_envs(); ++env_index) {
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t) {
      reference.observations.accumulate(rollout.observation(t, env_index), increment_);
      if (rollout.starts(t, env_index)) returns_[env_index] = 0;
      returns_[env_index] =
          gamma_ * returns_[env_index] + options_.shaped(rollout.reward(t, env_index));
      const auto discounted = static_cast<float>(returns_[env_index]);
      reference.returns.accumulate({&discounted, 1}, returns_increment);
    }
  }
  return increment_;
}

}  // namespace rltrain
