// Writes instructions for generated routes from fixed templates.
#pragma once

#include <span>
#include <string>

#include "base/random.hpp"

namespace rltrain::navigation {

inline constexpr std::size_t landmark_count = 24;

struct PathSegment {
  double turn;           // Before the segment; positive to the right.
  std::size_t landmark;  // At its end.
};

/// An instruction with a clause for each segment, naming its turn, its landmark or both, and a last
/// clause that says to stop.
std::string instruction_from_templates(std::span<const PathSegment> segments, Random& random);

}  // namespace rltrain::navigation
