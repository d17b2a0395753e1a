#pragma once

#include "net/graph.hpp"
#include "net/options.hpp"
#include "net/request.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Orders the layers, infers their shapes and ties their parameters. The graph may hold layers that
/// no head needs, and its `loop`, parameter ranges and state offsets are not set. Throws KeyError.
Graph build_graph(const NetworkOptions& options, const Spaces& spaces,
                  const NetworkRequest& request, PythonContext* python = nullptr);

}  // namespace rltrain
