#pragma once

#include <vector>

#include "base/archive.hpp"
#include "base/random.hpp"
#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// A row or an element for each sample, preprocessed. The target of a sample is
/// reward + discount × the value of its next observation.
struct Transitions {
  MatrixBuffer observations, actions, next_observations;
  std::vector<float> rewards, discounts;
};

/// One worker's latest steps, raw. Each environment has a ring of observations in order of time, so
/// that a step's outcome is simply the next of them, and is stored once.
class Replay {
 public:
  struct SampleSpec {
    std::size_t count;
    std::size_t n_step;  // The most steps that a sample spans.
    double gamma;
  };

  /// `capacity` counts observations, over all environments. Memory is touched only as it fills.
  Replay(const Spaces& spaces, std::size_t num_envs, std::size_t capacity);

  static std::size_t floats_per_step(const Spaces& spaces) {
    return spaces.observation_width() + spaces.action_width() + 2;
  }

  void add(const Rollout& rollout);
  /// Uniformly, with replacement. Something must have been added.
  void sample(const SampleSpec& draw, const Preprocessor& preprocessor, Random& random,
              Transitions& into) const;
  void persist(const Archive& archive);

 private:
  /// What followed an entry's observation: nothing yet or nothing ever, a step, or a final step.
  enum class TransitionType { none, step, termination };

  /// An entry is an observation, an action, a reward and a sequel.
  struct Ring {
    std::vector<float> cells;
    std::size_t size = 0;
    std::size_t latest = 0;
  };

  std::span<const float> entry(const Ring& ring, std::size_t index) const {
    return {&ring.cells[index * width_], width_};
  }
  static TransitionType type_of(std::span<const float> entry) {
    return static_cast<TransitionType>(static_cast<int>(entry.back()));
  }
  std::size_t after(std::size_t index) const { return index + 1 == capacity_ ? 0 : index + 1; }
  void push(Ring& ring, std::span<const float> observation) const;

  Range observation_, action_;
  std::size_t width_;
  std::size_t capacity_;  // Of a ring.
  std::vector<Ring> rings_;
};

}  // namespace rltrain
