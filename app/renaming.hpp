#pragma once

#include "base/text/strings.hpp"

namespace rltrain {

/// Applies each OLD=NEW of --rename to all of `names` that were OLD at the call. Throws UsageError
/// if none was.
void rename_all(const std::vector<std::string*>& names, const Names& assignments);

}  // namespace rltrain
