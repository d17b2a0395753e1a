// Where a config's layers come from: files, the files that they extend, and --set.
#pragma once

#include <vector>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// Tables of which later ones win.
using Layers = std::vector<Value>;

/// Each file after the files that it extends. One reached twice through `extends` counts once, at
/// its first place, so that it cannot undo what was built on it. A name that is no file may be that
/// of a shipped config.
Layers load_layers(const std::vector<Path>& files);

/// The same, and then the assignments as one more.
Layers load_layers(const Names& files, const Names& assignments);

/// Adds to a layer that is still being put together: tables merge, and nothing is displaced.
void assign(Value& layer, const Value& assigned);

/// One layer from KEY=VALUE assignments, where VALUE is TOML or else a bare string.
Value parse_assignments(const Names& assignments);

}  // namespace rltrain
