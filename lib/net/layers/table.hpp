// The kinds of layer that a config can name. Each is defined in one file of this folder.
#pragma once

#include <span>

#include "config/family.hpp"
#include "net/layer.hpp"

namespace rltrain {

/// In the order that `rltrain list` shows. The first is the default.
std::span<const LayerKind* const> layer_table();

/// `name` must be in the table.
const LayerKind& layer_kind(std::string_view name);

/// The table as a family of options, for reading configs.
const Family& layer_kinds();

/// The kind of the input layers, which the graph builder adds. It is not in the table.
extern const LayerKind input_kind;

}  // namespace rltrain
