#pragma once

#include <memory>

#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"

namespace rltrain {

/// Samples uniformly among the actions that `mask` allows. An unbounded real is standard normal.
void draw_action(const Spaces& spaces, std::span<const float> mask, Random& random,
                 std::span<float> action);

/// Steps a batch with random actions. Throws Failure, naming the step, if StepValidator rejects a
/// result.
class RandomPlayer {
 public:
  RandomPlayer(std::unique_ptr<Environment> played, std::size_t num_envs);

  void reset(std::size_t env_index, Seed seed);
  void step();

  std::unique_ptr<Environment> environment;
  StepBuffers buffers;
  std::vector<Random> randoms;
  /// Take the teacher's actions instead of random ones.
  bool follows_teacher = false;
  std::size_t steps = 0;
  double seconds = 0;  // Time spent inside `Environment::step`.

 private:
  StepValidator validator_;
  RowLayout layout_;
};

}  // namespace rltrain
