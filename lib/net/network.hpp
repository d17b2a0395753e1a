#pragma once

#include <memory>
#include <vector>

#include "net/engine.hpp"
#include "net/input_encoder.hpp"

namespace rltrain {

/// One cut of a graph, for one thread. Any number of rows will do, including none.
class Network {
 public:
  Network(const Graph& graph, const Spaces& spaces, std::unique_ptr<Engine> engine);

  /// The graph's outputs, in order. They hold until the next call.
  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       const NetworkInputs& inputs);

  /// For each row of the latest `forward`, the state after it. Columns of other cuts stay as they
  /// are.
  void write_states(Matrix states) { engine_->write_states(states); }

  /// Takes a loss's gradient for each output of the latest `forward`, whose parameters must not
  /// have changed; at most once for each. None passes into the states that the sequences started
  /// from.
  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) {
    engine_->backward(output_gradients, into);
  }

 private:
  std::unique_ptr<Engine> engine_;
  bool has_state_;
  std::vector<InputEncoder> encoders_;
  std::vector<ConstMatrix> feeds_;
  Range only_step_;
};

}  // namespace rltrain
