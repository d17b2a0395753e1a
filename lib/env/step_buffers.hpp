#pragma once

#include <vector>

#include "env/environment.hpp"

namespace rltrain {

/// Storage for a BatchStep, for callers that have no rollout to write into.
struct StepBuffers {
  StepBuffers(const Spaces& spaces, std::size_t num_envs)
      : active(num_envs, 1), rewards(num_envs), dones(num_envs) {
    actions.reshape(num_envs, spaces.action_width());
    observations.reshape(num_envs, spaces.observation_width());
    final_observations.reshape(num_envs, spaces.observation_width());
  }

  BatchStep view() {
    return {active, actions.view(), rewards, dones, observations.view(), final_observations.view()};
  }

  /// The observation that the step led to: the final one, if the episode ended.
  std::span<const float> next_observation(std::size_t env_index) const {
    return (dones[env_index] == DoneType::none ? observations : final_observations)
        .view()
        .row(env_index);
  }

  std::vector<std::uint8_t> active;
  MatrixBuffer actions;
  std::vector<double> rewards;
  std::vector<DoneType> dones;
  MatrixBuffer observations;
  MatrixBuffer final_observations;
};

}  // namespace rltrain
