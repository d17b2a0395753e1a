#pragma once

#include "net/graph.hpp"
#include "net/options.hpp"

namespace rltrain {

/// An output that a learning rule needs: the layer of this name.
struct Head {
  std::string name;
  std::size_t width;
  double gain;
};

/// Expands `hidden`, orders the layers and infers their shapes. The graph may hold layers that no
/// head needs, and has no parameter ranges yet. Throws KeyError.
Graph build_graph(const NetworkOptions& options, std::size_t observation_width,
                  const std::vector<Head>& heads);

}  // namespace rltrain
