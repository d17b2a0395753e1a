// What back-translation must know of a follower's task and its speaker's.
#pragma once

#include <cstddef>

namespace rltrain::navigation {

inline constexpr const char* follower_id = "Navigation-v0";
inline constexpr const char* speaker_id = "Speaker-v0";
/// The part of the speaker's observation whose last axis is a view, as the follower has them.
inline constexpr const char* speaker_features = "observation.path";

}  // namespace rltrain::navigation
