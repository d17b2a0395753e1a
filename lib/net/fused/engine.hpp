#pragma once

#include <memory>

#include "net/engine.hpp"
#include "net/graph.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

/// An engine that can write its gradient to any span of floats, so that a fused node can nest it.
class HostEngine : public Engine {
 public:
  /// Like `backward`. A gradient whose destination is empty is not computed.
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
