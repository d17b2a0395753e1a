#pragma once

#include <memory>

#include "rl/replay/sampler.hpp"

namespace rltrain {

/// A replay buffer with the sampler that reads it. A worker owns it, and hands it to its learner.
struct Replay {
  ReplayBuffer buffer;
  std::unique_ptr<ReplaySampler> sampler;

  void add(const Rollout& rollout) { sampler->on_add(buffer, buffer.add(rollout)); }
  void sample(const SampleSpec& spec, Random& random, ReplayBatch& batch) const {
    sampler->sample(buffer, spec, random, batch);
  }
  void persist(const Archive& archive) {
    buffer.persist(archive);
    sampler->persist(archive.within("sampler"));
  }
};

}  // namespace rltrain
