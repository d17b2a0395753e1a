// The table of replay samplers.
#include "rl/replay/sampler.hpp"

namespace rltrain {

// Each is defined in the file named after it.
std::shared_ptr<SamplerOptions> uniform_sampler(), prioritized_sampler(), hindsight_sampler(),
    sequence_sampler();

SamplerKinds sampler_kinds() {
  return {
      uniform_sampler(),
      prioritized_sampler(),
      hindsight_sampler(),
      sequence_sampler(),
  };
}

SamplerKinds reward_free_sampler_kinds() { return {uniform_sampler(), sequence_sampler()}; }

}  // namespace rltrain
