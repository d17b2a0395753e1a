#pragma once

namespace rltrain {

/// Added to the mean absolute value, so that a row of zeros maps to zeros.
inline constexpr float l1_norm_epsilon = 1e-8F;

}  // namespace rltrain
