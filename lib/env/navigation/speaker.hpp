// Puts a path into words.
#pragma once

#include <span>
#include <string>

#include "base/random.hpp"

namespace rltrain::navigation {

inline constexpr std::size_t landmark_count = 24;

struct PathSegment {
  double turn;           // Before it; positive to the right.
  std::size_t landmark;  // At its end.
};

/// A clause for each leg, with its turn, its landmark or both, and then one that says to stop.
std::string describe_path(std::span<const PathSegment> segments, Random& random);

}  // namespace rltrain::navigation
