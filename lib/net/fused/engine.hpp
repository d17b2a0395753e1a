#pragma once

#include <memory>

#include "net/engine.hpp"
#include "net/graph.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// The back end that runs on rltrain's own kernels, with hand-written gradients. Once it has seen
/// its largest batch, it allocates nothing.
std::unique_ptr<Engine> make_fused_engine(const Graph& graph,
                                          const simd::Kernels& kernels = simd::kernels());

}  // namespace rltrain
