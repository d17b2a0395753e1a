#pragma once

#include "base/random.hpp"
#include "env/navigation/building.hpp"

namespace rltrain::navigation {

/// One connected floor, without features, with Room-to-Room's statistics: 115 viewpoints on
/// average, 4.1 neighbours each, and edges of 2.3 m. No edges cross, and no two share a view.
Building draw_floor_plan(std::string name, Random& random);

}  // namespace rltrain::navigation
