#pragma once

#include <cstdint>

namespace rltrain {

/// How a step left its episode. After `terminated` nothing more can be earned; after `truncated`
/// it could, so the value of the final observation still counts. A step that is both is terminated.
enum class DoneType : std::uint8_t { none, terminated, truncated };

}  // namespace rltrain
