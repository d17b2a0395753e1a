#pragma once

#include <memory>

#include "rl/replay/sampler.hpp"

namespace rltrain {

/// A replay buffer with the sampler and the hooks that make its batches. A worker owns it, and
/// hands it to its learner.
struct Replay {
  ReplayBuffer buffer;
  std::unique_ptr<ReplaySampler> sampler{};
  std::vector<std::unique_ptr<BatchHook>> hooks{};
  /// The buffer holds a dataset and never changes, so checkpoints leave it out.
  bool is_fixed = false;

  void add(const Rollout& rollout) { announce(buffer.add(rollout)); }
  void add(std::size_t env_index, const Transition& step) { announce(buffer.add(env_index, step)); }
  void announce(std::span<const ReplayIndex> written) const {
    sampler->on_add(buffer, written);
    for (const auto& hook : hooks) hook->on_add(buffer, written);
  }

  void sample(const SampleSpec& spec, Random& random, ReplayBatch& batch) const {
    sampler->sample(buffer, spec, random, batch);
    for (const auto& hook : hooks) hook->process(buffer, spec, random, batch);
  }

  void persist(const Archive& archive) {
    if (!is_fixed) buffer.persist(archive);
    sampler->persist(archive.within("sampler"));
    for (const auto& hook : hooks) hook->persist(archive);
  }
};

}  // namespace rltrain
