#pragma once

#include <vector>

#include "env/environment.hpp"

namespace rltrain {

/// Storage for a BatchStep, for whoever has no rollout to write into.
struct StepBuffers {
  StepBuffers(const Spaces& spaces, std::size_t slots)
      : active(slots, 1), rewards(slots), endings(slots) {
    actions.reshape(slots, spaces.action_width());
    observations.reshape(slots, spaces.observation_width());
    final_observations.reshape(slots, spaces.observation_width());
  }

  BatchStep view() {
    return {active,  actions.view(),      rewards,
            endings, observations.view(), final_observations.view()};
  }

  /// Where the slot's step led, within its own episode.
  std::span<const float> outcome(std::size_t slot) const {
    return (endings[slot] == Ending::none ? observations : final_observations).view().row(slot);
  }

  std::vector<std::uint8_t> active;
  MatrixBuffer actions;
  std::vector<double> rewards;
  std::vector<Ending> endings;
  MatrixBuffer observations;
  MatrixBuffer final_observations;
};

}  // namespace rltrain
