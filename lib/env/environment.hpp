#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "base/spaces.hpp"
#include "rl/ending.hpp"

namespace rltrain {

/// One step of a batch, with a row or an element for each slot. The results point straight into
/// the caller's rollout. Nothing is read or written for a slot that is not active.
struct BatchStep {
  std::span<const std::uint8_t> active;
  ConstMatrix actions;  // Within the action space: see Spaces::to_environment.
  std::span<double> rewards;
  std::span<Ending> endings;
  Matrix observations;        // After an ending, the first of the next episode.
  Matrix final_observations;  // After an ending, the last of the episode; otherwise untouched.
};

/// A batch of independent copies of one task, in slots. What a slot does depends only on its seed
/// and its actions.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const Spaces& spaces() const = 0;
  /// Seeds the slot, for this episode and those that follow, and starts an episode.
  virtual void reset(std::size_t slot, Seed seed, std::span<float> observation) = 0;
  /// A slot whose episode ends starts the next at once.
  virtual void step(const BatchStep& step) = 0;

  /// Everything that decides the slot's future, in a form that `load` takes into any slot.
  virtual std::string save(std::size_t slot) const = 0;
  virtual void load(std::size_t slot, std::string_view state) = 0;
};

/// Throws Failure, naming `id` and the cause, if an active slot's action or result is not finite.
void require_finite(const BatchStep& step, std::string_view id);

}  // namespace rltrain
