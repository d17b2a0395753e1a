#include "rl/normalizer_tally.hpp"

namespace rltrain {

std::span<double> NormalizerTally::tally(const Rollout& rollout, const Normalizers& centre) {
  increment_.assign(centre.increment_size(), 0.0);
  const auto of_returns = std::span(increment_).subspan(centre.observations.increment_size());
  for (std::size_t slot = 0; slot < rollout.slots(); ++slot) {
    for (std::size_t t = 0; t < rollout.lengths[slot]; ++t) {
      centre.observations.tally(rollout.observation(t, slot), increment_);
      if (rollout.starts(t, slot)) returns_[slot] = 0;
      returns_[slot] = gamma_ * returns_[slot] + options_.shaped(rollout.reward(t, slot));
      const auto discounted = static_cast<float>(returns_[slot]);
      centre.returns.tally({&discounted, 1}, of_returns);
    }
  }
  return increment_;
}

}  // namespace rltrain
