#pragma once

namespace rltrain {

/// The weight of each batch in the running statistics, and what is added to the variance.
inline constexpr float batch_norm_momentum = 0.01F, batch_norm_epsilon = 1e-3F;

}  // namespace rltrain
