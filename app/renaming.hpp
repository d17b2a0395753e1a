#pragma once

#include "base/text/strings.hpp"

namespace rltrain {

/// Applies each OLD=NEW of --rename to every one of `names` that was OLD before the call. Throws
/// UsageError if no name was OLD.
void rename_all(const std::vector<std::string*>& names, const Names& assignments);

}  // namespace rltrain
