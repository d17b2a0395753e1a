// Layers that lag behind a copy of themselves, as TD7's encoders do.
#pragma once

#include "net/graph.hpp"

namespace rltrain {

/// Freezes the layers that `outputs` need, and adds a trainable copy of each, under `online_name`.
void add_online_copies(Graph& graph, const Names& outputs);

/// The copies that bring each lagging parameter up to date with its online copy.
std::vector<ParameterCopy> online_copies_in(const ParameterLayout& layout);

}  // namespace rltrain
