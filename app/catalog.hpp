// A description of every config key, built from the option declarations.
#pragma once

#include "base/value.hpp"

namespace rltrain {

/// A table from each topic to an array of entries {name, table, help, keys, [defaults]}, where each
/// key is {key, type, default, required, range, help}.
Value catalog();

}  // namespace rltrain
