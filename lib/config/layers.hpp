// Where a config's layers come from: files, the files that they extend, and --set.
#pragma once

#include <vector>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// Config tables in order of precedence: later ones override earlier ones.
using Layers = std::vector<Value>;

/// Loads each file after the files that it extends. A file that `extends` reaches twice is loaded
/// only the first time, so that it cannot undo later overrides. A name that is not a file may name
/// a shipped config.
Layers load_layers(const std::vector<Path>& files);

/// `table`, which was read from a file in `directory`, after the files that it extends.
Layers layers_of(Value table, const Path& directory);

/// Loads `files`, and adds the assignments as a last layer.
Layers load_layers(const Names& files, const Names& assignments);

/// Merges `assigned` into a layer under construction. No MergeRule applies.
void assign(Value& layer, const Value& assigned);

/// `table` with each quoted key that has dots turned into nested tables. Unless `is_deep`,
/// the keys within its values stay as they are.
Value nest_keys(const Value& table, bool is_deep = true);

/// One layer from KEY=VALUE assignments, where VALUE is TOML or else a bare string.
Value parse_assignments(const Names& assignments);

}  // namespace rltrain
