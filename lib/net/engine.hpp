// A back end implements `forward` and `backward` for a whole graph, not single tensor operations.
#pragma once

#include <span>

#include "base/parameters.hpp"
#include "net/network_inputs.hpp"

namespace rltrain {

/// Where `backward` writes. A gradient whose member is left empty is not computed.
struct Gradients {
  /// Mirrors the parameter buffer. Only the graph's own trainable parameters are written.
  std::span<float> parameters{};
  Matrix actions{};
};

/// Each function has the contract of the `Network` function of the same name.
class Engine {
 public:
  virtual ~Engine() = default;

  /// `inputs` holds the value of each input layer, in order. `packed` has at least one step.
  virtual std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                               std::span<const ConstMatrix> inputs,
                                               const PackedSequence& packed) = 0;
  virtual void write_states(Matrix states) = 0;
  virtual void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) = 0;
};

}  // namespace rltrain
