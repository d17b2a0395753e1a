#pragma once

#include <memory>

#include "rl/replay/sampler.hpp"

namespace rltrain {

/// A replay buffer with the sampler that reads it. A worker owns it, and hands it to its learner.
struct Replay {
  ReplayBuffer buffer;
  std::unique_ptr<ReplaySampler> sampler;
  /// The buffer holds a dataset and never changes, so checkpoints leave it out.
  bool is_fixed = false;

  void add(const Rollout& rollout) { sampler->on_add(buffer, buffer.add(rollout)); }
  void add(std::size_t env_index, const Transition& step) {
    sampler->on_add(buffer, buffer.add(env_index, step));
  }
  void sample(const SampleSpec& spec, Random& random, ReplayBatch& batch) const {
    sampler->sample(buffer, spec, random, batch);
  }
  void persist(const Archive& archive) {
    if (!is_fixed) buffer.persist(archive);
    sampler->persist(archive.within("sampler"));
  }
};

}  // namespace rltrain
