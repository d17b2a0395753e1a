#pragma once

#include <vector>

#include "rl/spaces.hpp"

namespace rltrain {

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
