#pragma once

#include "env/environment.hpp"

namespace rltrain {

/// Stops what would spoil training unnoticed: a number that is not finite, a choice outside its
/// space, a mask that allows nothing, a teacher whose action cannot be taken. Throws Failure.
class StepValidator {
 public:
  explicit StepValidator(const Spaces& spaces);

  /// An observation that an action is to follow.
  void observation(std::span<const float> row) const;
  /// The results of the active environments.
  void results(const BatchStep& step) const;

 private:
  void parts(std::span<const float> row) const;
  void mask(std::span<const float> row) const;
  void teacher(std::span<const float> row) const;

  Spaces spaces_;
  RowLayout layout_;
};

}  // namespace rltrain
