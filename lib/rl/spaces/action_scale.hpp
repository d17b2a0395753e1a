#pragma once

#include <vector>

#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Maps a policy's continuous action x to the environment's action, middle + radius × x.
struct RealScale {
  float middle = 0;
  float radius = 1;
};

/// Maps -1 and 1 to the bounds of element `i`. With only one bound, it shifts 0 to lie 1 inside
/// that bound, if 0 is outside.
RealScale scale_of(const ActionPart& part, std::size_t i);

/// Whether 0 is outside the bounds of some real action.
bool excludes_zero(const Spaces& spaces);

/// Converts actions between a policy's units and the environment's.
class ActionScale {
 public:
  /// The identity: the policy's reals are already in the environment's units.
  ActionScale() = default;
  /// Applies `scale_of` to every real in `spaces`.
  explicit ActionScale(const Spaces& spaces);

  /// Both work in place, and leave choices alone.
  void to_bounds(Matrix actions) const;
  void to_unit(Matrix actions) const;

  /// Makes a policy's actions valid in `spaces`: reals are scaled, clipped and perhaps rounded, and
  /// choices are offset by `start`. `actual` may be `chosen`.
  void to_environment(const Spaces& spaces, ConstMatrix chosen, Matrix actual) const;
  void to_environment(const Spaces& spaces, std::span<const float> chosen,
                      std::span<float> actual) const {
    to_environment(spaces, {chosen.data(), 1, chosen.size()}, {actual.data(), 1, actual.size()});
  }
  /// The inverse, for a teacher's or a dataset's action.
  void to_policy(const Spaces& spaces, std::span<const float> actual,
                 std::span<float> chosen) const;

 private:
  std::vector<RealScale> scales_;  // For each column. Empty for the identity.
};

}  // namespace rltrain
