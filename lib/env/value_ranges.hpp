// Finds observations and rewards on a scale that a network cannot learn from.
#pragma once

#include <algorithm>
#include <cmath>

#include "env/environment.hpp"
#include "rl/preprocessor.hpp"

namespace rltrain {

/// A network reads a byte below this as less than 1/8.
inline constexpr double least_bright_byte = 32;

/// The minimum and maximum of some finite values.
struct Interval {
  double low = INFINITY, high = -INFINITY;

  void add(double value);
  /// The largest magnitude in it; 0 if it is empty.
  double reach() const { return std::max({-low, high, 0.0}); }
};

/// The minimum and maximum seen in each part of the observation, and in the reward.
class ValueRanges {
 public:
  /// A range that was seen, and the config key that fixes it.
  struct Problem {
    std::string subject;  // A part's name, or "the reward".
    std::string message;
  };

  ValueRanges(const Spaces& spaces, const PreprocessOptions& preprocess);

  void add_observation(std::span<const float> row);
  void add_reward(double reward);

  /// Reals and rewards that are huge and not normalised.
  std::vector<Problem> too_large() const;
  /// Bytes that use only the bottom of 0 to 255, as codes do.
  std::vector<Problem> too_small() const;

 private:
  std::vector<ObservationPart> parts_;
  RowLayout layout_;
  PreprocessOptions preprocess_;
  std::vector<Interval> seen_;
  Interval rewards_;
};

/// Warns of the problems that ValueRanges finds in the first steps, and in a sample of later ones.
std::unique_ptr<Environment> watch_ranges(std::unique_ptr<Environment> inner,
                                          const PreprocessOptions& preprocess);

}  // namespace rltrain
