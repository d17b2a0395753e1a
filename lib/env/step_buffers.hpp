#pragma once

#include <vector>

#include "env/environment.hpp"

namespace rltrain {

/// Storage for a BatchStep.
struct StepBuffers {
  StepBuffers(const Agents& agents, std::size_t num_envs)
      : agent_count(agents.size()),
        active(num_envs, 1),
        endings(num_envs),
        has_turn(num_envs * agent_count, 1),
        rewards(has_turn.size()),
        dones(has_turn.size()) {
    const RowWidths widths(agents);
    actions.reshape(has_turn.size(), widths.action);
    observations.reshape(has_turn.size(), widths.observation);
    final_observations.reshape(has_turn.size(), widths.observation);
  }

  BatchStep view() {
    return {agent_count,
            active,
            endings,
            has_turn,
            actions.view(),
            rewards,
            dones,
            observations.view(),
            final_observations.view()};
  }

  /// `step`, but with its observations written to these buffers.
  BatchStep receiving(BatchStep step) {
    step.observations = observations.view();
    step.final_observations = final_observations.view();
    return step;
  }

  std::size_t agent_count;
  std::vector<std::uint8_t> active, endings, has_turn;
  std::vector<double> rewards;
  std::vector<DoneType> dones;
  MatrixBuffer actions, observations, final_observations;
};

}  // namespace rltrain
