#pragma once

#include <string>
#include <vector>

#include "base/archive.hpp"
#include "base/error.hpp"

namespace rltrain {

/// Saves or loads the environments' states, concatenated, and the size of each.
template <class Batch>
void persist_env_states(const Archive& archive, Batch& environment, std::size_t num_envs) {
  std::string states;
  std::vector<std::size_t> sizes(num_envs);
  for (std::size_t env_index = 0; env_index < num_envs && !archive.is_loading(); ++env_index) {
    const std::string state = environment.save(env_index);
    states += state;
    sizes[env_index] = state.size();
  }
  archive.blob("states", states);
  archive.array("state_sizes", sizes);
  std::string_view rest = states;
  for (std::size_t env_index = 0; env_index < num_envs && archive.is_loading(); ++env_index) {
    if (sizes[env_index] > rest.size())
      throw Failure("the checkpoint's environment states are incomplete");
    environment.load(env_index, rest.substr(0, sizes[env_index]));
    rest.remove_prefix(sizes[env_index]);
  }
}

}  // namespace rltrain
