// A back end computes a whole graph, so that everything around it is written once.
#pragma once

#include <span>

#include "base/parameters.hpp"
#include "net/network_inputs.hpp"

namespace rltrain {

/// Where `backward` writes. What is left empty is not computed.
struct Gradients {
  /// Mirrors the parameter buffer. Only the graph's own parameters are written, and not frozen
  /// ones.
  std::span<float> parameters{};
  Matrix actions{};
};

/// `Network` says what each function does.
class Engine {
 public:
  virtual ~Engine() = default;

  /// `feeds` has the value of each input layer, in order. The timeline has at least one step.
  virtual std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                               std::span<const ConstMatrix> feeds,
                                               const PackedSequence& packed) = 0;
  virtual void write_states(Matrix states) = 0;
  virtual void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) = 0;
};

}  // namespace rltrain
