#pragma once

#include <cstddef>

namespace rltrain {

/// The settings of a conv2d layer. Each applies to both height and width.
struct ConvGeometry {
  std::size_t kernel = 3;
  std::size_t stride = 1;
  std::size_t padding = 0;
};

}  // namespace rltrain
