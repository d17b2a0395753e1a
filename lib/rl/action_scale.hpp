#pragma once

#include <vector>

#include "rl/spaces.hpp"

namespace rltrain {

/// The map from a policy's real x to the environment's: middle + radius × x.
struct RealScale {
  float middle = 0;
  float radius = 1;

  float to_bounds(float x) const { return middle + radius * x; }
  float to_unit(float x) const { return radius > 0 ? (x - middle) / radius : 0; }
};

/// Maps -1 and 1 to the bounds of element `i`. With only one bound, it shifts 0 to lie 1 inside
/// that, if 0 is outside.
RealScale scale_of(const ActionPart& part, std::size_t i);

/// Both apply `scale_of` to the reals of one action, in place, and leave its choices alone.
void reals_to_unit(const Spaces& spaces, std::span<float> action);
void reals_to_bounds(const Spaces& spaces, std::span<float> action);

/// Whether 0 is outside the bounds of some real action.
bool excludes_zero(const Spaces& spaces);

/// Maps bounded real actions between the environment's bounds and the range -1 to 1, in place.
class ActionScale {
 public:
  explicit ActionScale(const Spaces& spaces);

  void to_bounds(Matrix actions) const;
  void to_unit(Matrix actions) const;

 private:
  std::vector<float> middles_, half_ranges_;
};

}  // namespace rltrain
