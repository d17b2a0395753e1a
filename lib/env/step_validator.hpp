#pragma once

#include "env/environment.hpp"

namespace rltrain {

/// Rejects results that would silently spoil training: a number that is not finite, a choice
/// outside its space, a mask that allows nothing, or an invalid teacher action. Throws Failure.
class StepValidator {
 public:
  explicit StepValidator(const Spaces& spaces);

  /// Checks a non-final observation, with its action mask and teacher action.
  void observation(std::span<const float> row) const;
  /// Checks what a step wrote for one seat.
  void result(const BatchStep& step, std::size_t seat) const;
  /// Checks every active copy of a single-agent batch.
  void results(const BatchStep& step) const;
  /// Checks only the observation's own parts.
  void parts(std::span<const float> row) const;

 private:
  void mask(std::span<const float> row) const;
  void teacher(std::span<const float> row) const;

  Spaces spaces_;
  RowLayout layout_;
  bool has_choices_;
};

}  // namespace rltrain
