#pragma once

#include <cstddef>

namespace rltrain {

/// A pool layer's settings.
struct Pooling {
  enum class Reduction { mean, max, sum };

  Reduction reduction;
  std::size_t count;  // The items that make one item of the result.
};

}  // namespace rltrain
