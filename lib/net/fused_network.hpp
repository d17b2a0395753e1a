#pragma once

#include <memory>

#include "net/graph.hpp"
#include "net/network.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// The graph on rltrain's own kernels, with hand-written gradients. Once it has seen its largest
/// batch it allocates nothing.
std::unique_ptr<Network> make_fused_network(const Graph& graph,
                                            const simd::Kernels& kernels = simd::kernels());

}  // namespace rltrain
