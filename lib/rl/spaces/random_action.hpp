#pragma once

#include "base/random.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Samples uniformly among the actions that `mask` allows. An unbounded real is standard normal.
void draw_action(const Spaces& spaces, std::span<const float> mask, Random& random,
                 std::span<float> action);

}  // namespace rltrain
