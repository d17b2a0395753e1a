#pragma once

#include <cstddef>

namespace rltrain {

/// A self_attention layer's settings.
struct AttentionHeads {
  std::size_t count;
};

}  // namespace rltrain
