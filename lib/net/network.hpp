#pragma once

#include <memory>
#include <vector>

#include "net/engine.hpp"
#include "net/input_encoder.hpp"

namespace rltrain {

/// Runs one graph or subgraph, on one thread. A batch may have any number of rows, including none.
class Network {
 public:
  Network(const Graph& graph, const Spaces& spaces, std::unique_ptr<Engine> engine);

  /// Returns the graph's outputs, in order. They are valid until the next call.
  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       const NetworkInputs& inputs);

  /// Writes the recurrent state after each row of the latest `forward`. The columns of layers
  /// outside this subgraph are left unchanged.
  void write_states(Matrix states) { engine_->write_states(states); }

  /// Takes the loss's gradient for each output of the latest `forward`. Call it at most once for
  /// each `forward`, and before the parameters change. No gradient flows into the initial states.
  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) {
    engine_->backward(output_gradients, into);
  }

 private:
  std::unique_ptr<Engine> engine_;
  bool has_state_;
  std::vector<InputEncoder> encoders_;
  std::vector<ConstMatrix> input_values_;
  Range only_step_;
};

}  // namespace rltrain
