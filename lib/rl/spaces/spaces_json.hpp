// The JSON form of spaces, as used by checkpoints, `inspect` and the Gymnasium bridge.
#pragma once

#include "base/value.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

Value to_value(const Spaces& spaces);

/// Throws Failure if the spaces are not valid.
Spaces spaces_from_value(const Value& value);

/// A single policy is written like its Spaces, with any `name` and `agents`. Several policies are a
/// list under `policies`.
Value to_value(const RunSpaces& policies);
RunSpaces run_spaces_from_value(const Value& value);

}  // namespace rltrain
