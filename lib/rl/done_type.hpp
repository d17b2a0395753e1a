#pragma once

#include <cstdint>

namespace rltrain {

/// Whether and how a step ended its episode. After `terminated` there are no more rewards; after
/// `truncated` the return is bootstrapped from the final observation. A step that is both counts as
/// terminated.
enum class DoneType : std::uint8_t { none, terminated, truncated };

}  // namespace rltrain
