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
  /// Checks the results of the active environments.
  void results(const BatchStep& step) const;
  /// Checks only the observation's own parts.
  void parts(std::span<const float> row) const;
  static void reward(double value);

 private:
  void mask(std::span<const float> row) const;
  void teacher(std::span<const float> row) const;

  Spaces spaces_;
  RowLayout layout_;
  bool has_choices_;
};

}  // namespace rltrain
