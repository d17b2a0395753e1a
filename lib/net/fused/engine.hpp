#pragma once

#include <memory>

#include "net/engine.hpp"
#include "net/graph.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// An engine that can write a gradient to any floats, so that a fused node may hold one.
class HostEngine : public Engine {
 public:
  /// As `backward`. A gradient whose destination is empty is not computed.
  virtual void backward_to(std::span<const ConstMatrix> output_gradients,
                           std::span<float> parameters, Matrix actions) = 0;

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) final {
    backward_to(output_gradients,
                into.parameters != nullptr ? into.parameters->host : std::span<float>(),
                into.actions);
  }
};

/// The back end that runs on rltrain's own kernels, with hand-written gradients. Once it has seen
/// its largest batch, it allocates nothing.
std::unique_ptr<HostEngine> make_fused_engine(const Graph& graph,
                                              const simd::Kernels& kernels = simd::kernels());

}  // namespace rltrain
