#pragma once

namespace rltrain {

/// Added to the variance. This is PyTorch's default.
inline constexpr float layer_norm_epsilon = 1e-5F;

}  // namespace rltrain
