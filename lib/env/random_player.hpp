#pragma once

#include <memory>

#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"

namespace rltrain {

/// Uniform over what the observation's mask allows. A real without bounds is standard normal.
void draw_action(const Spaces& spaces, std::span<const float> mask, Random& random,
                 std::span<float> action);

/// Steps a batch with random actions. Throws Failure, with the step, for whatever a StepValidator
/// stops.
class RandomPlayer {
 public:
  RandomPlayer(std::unique_ptr<Environment> played, std::size_t num_envs);

  void reset(std::size_t env_index, Seed seed);
  void step();

  std::unique_ptr<Environment> environment;
  StepBuffers buffers;
  std::vector<Random> randoms;
  /// It takes the teacher's actions instead.
  bool obeys = false;
  std::size_t steps = 0;
  double seconds = 0;  // Within the environment's steps.

 private:
  StepValidator validator_;
  RowLayout layout_;
};

}  // namespace rltrain
