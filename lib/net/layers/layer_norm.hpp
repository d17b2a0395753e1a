#pragma once

#include "net/layer.hpp"

namespace rltrain {

/// A layer norm's settings. A row is [items, size, pixels], and is normalised along its middle
/// axis. At least one of the other two is 1.
struct NormGeometry {
  std::size_t items, size, pixels;
};

/// Added to the variance. This is PyTorch's default.
inline constexpr float layer_norm_epsilon = 1e-5F;

}  // namespace rltrain
