// Spaces as checkpoints, `inspect` and the Gymnasium bridge spell them.
#pragma once

#include "base/value.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

Value to_value(const Spaces& spaces);

/// Throws Failure unless they are valid.
Spaces spaces_from_value(const Value& value);

}  // namespace rltrain
