#pragma once

#include "net/layer.hpp"

namespace rltrain {

/// The number of separately normalised groups in a row: the pixels under `per_pixel`, or else 1.
inline std::size_t normalized_groups(const Layer& layer) {
  return layer.width() / element_count(layer.parameters[0].shape);
}

/// Added to the variance. This is PyTorch's default.
inline constexpr float layer_norm_epsilon = 1e-5F;

}  // namespace rltrain
