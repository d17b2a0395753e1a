// Every transition is equally likely, with replacement.
#include "base/error.hpp"
#include "rl/replay/replay.hpp"

namespace rltrain {
namespace {

class UniformSampler final : public ReplaySampler {
 public:
  // Rejection sampling: rings differ in length, and some entries are not transitions.
  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
              ReplayBatch& batch) override {
    const std::size_t longest = buffer.longest_ring();
    check(longest > 0, "a step in the replay");
    batch.indices.resize(spec.count);
    for (ReplayIndex& index : batch.indices) {
      do {
        index = {random.below(buffer.num_envs()), random.below(longest)};
      } while (!buffer.is_transition(index));
    }
    buffer.gather(spec, batch);
  }
};

class UniformOptions final : public SamplerOptions {
 public:
  void declare(Fields&) override {}
  void install(Replay& replay, const ReplayContext&) const override {
    replay.sampler = std::make_unique<UniformSampler>();
  }
};

}  // namespace

std::shared_ptr<SamplerOptions> uniform_sampler() { return std::make_shared<UniformOptions>(); }

}  // namespace rltrain
