// A back end computes a whole graph, so that everything around it is written once.
#pragma once

#include <span>

#include "base/matrix.hpp"
#include "base/parameters.hpp"

namespace rltrain {

struct NetworkInputs {
  /// A row for each sample. Must stay as it is until `backward`.
  ConstMatrix observations;
};

/// Where `backward` writes. What is left empty is not computed.
struct Gradients {
  /// Mirrors the parameter buffer. Only the graph's own parameters are written.
  std::span<float> parameters{};
  Matrix observations{};
};

/// One cut of a graph, for one thread. Any number of rows will do, including none.
class Network {
 public:
  virtual ~Network() = default;

  /// The graph's outputs, in order. They hold until the next call.
  virtual std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                               const NetworkInputs& inputs) = 0;

  /// Takes a loss's gradient for each output of the latest `forward`, whose parameters must not
  /// have changed.
  virtual void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) = 0;
};

}  // namespace rltrain
