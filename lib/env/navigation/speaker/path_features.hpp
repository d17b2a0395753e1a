#pragma once

#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

/// Writes what a speaker sees of a route: [viewpoints, 1 + sectors, channels + 4], for as many of
/// its viewpoints as fit in `features`, and zeros after them.
///
/// A viewpoint's first vector is the follower's candidate for the move that leaves it; at the goal
/// it is STOP, all zeros. Each other vector is the mean view of one of `sectors` equal sectors,
/// clockwise from straight ahead, with the angles of the sector's centre.
void write_path_features(const Route& route, const Panorama& panorama, std::size_t sectors,
                         std::span<float> features);

}  // namespace rltrain::navigation
