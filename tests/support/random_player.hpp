#pragma once

#include <memory>

#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"
#include "rl/spaces/action_scale.hpp"
#include "rl/spaces/random_action.hpp"

namespace rltrain::testing {

/// Steps a single-agent batch with random actions, and shows exactly what the batch wrote.
struct RandomPlayer {
  RandomPlayer(std::unique_ptr<Environment> played, std::size_t num_envs)
      : environment(std::move(played)),
        buffers(environment->agents(), num_envs),
        randoms(num_envs) {}

  void reset(std::size_t env_index, Seed seed) {
    environment->reset(env_index, seed, buffers.view());
    randoms[env_index] = Random(seed / "actions");
  }

  void step() {
    const Spaces& spaces = environment->spaces();
    const Range mask = spaces.row_layout()[Role::action_mask];
    const BatchStep step = buffers.view();
    step.for_each_seat([&](std::size_t seat, std::size_t) {
      const std::span<float> action = buffers.actions.view().row(seat);
      draw_action(spaces, mask.of(step.observations.row(seat)), randoms[seat], action);
      ActionScale().to_environment(spaces, action, action);
    });
    environment->step(step);
    StepValidator(spaces).results(step);
  }

  std::unique_ptr<Environment> environment;
  StepBuffers buffers;
  std::vector<Random> randoms;
};

/// The observation that a single agent's step led to: the final one, if the episode ended.
inline std::span<const float> next_observation(const StepBuffers& step, std::size_t env_index) {
  return (step.dones[env_index] == DoneType::none ? step.observations : step.final_observations)
      .view()
      .row(env_index);
}

}  // namespace rltrain::testing
