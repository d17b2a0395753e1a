// What the torch module exports.
#pragma once

#include "net/graph.hpp"
#include "net/network.hpp"

namespace rltrain {

struct TorchModule {
  const char* version;
  /// The caller owns the result.
  Network* (*make_network)(const Graph& graph);
};

/// Opens libtorch on the first call. Throws Failure.
const TorchModule& torch_module();

}  // namespace rltrain
