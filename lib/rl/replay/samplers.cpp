// The table of replay samplers.
#include "rl/replay/sampler.hpp"

namespace rltrain {

// Each is defined in the file of its name.
std::shared_ptr<SamplerOptions> uniform_sampler();

std::vector<std::shared_ptr<SamplerOptions>> sampler_kinds() {
  return {
      uniform_sampler(),
  };
}

}  // namespace rltrain
