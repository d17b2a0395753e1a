#pragma once

#include <memory>
#include <vector>

#include "net/engine.hpp"
#include "net/input_encoder.hpp"

namespace rltrain {

/// Runs one graph or subgraph, on one thread. A batch may have any number of rows, including none.
class Network {
 public:
  /// `recurrent_part` runs only the graph's recurrent layers, for burn-in.
  Network(const Graph& graph, const Spaces& spaces, std::unique_ptr<Engine> engine,
          std::unique_ptr<Network> recurrent_part = nullptr);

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
  ConstMatrix states_after(const BurnIn& burn_in, const ParameterView& parameters);
  std::span<const std::uint8_t> no_starts(std::size_t rows);

  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Network> recurrent_part_;
  std::size_t state_width_;
  std::vector<InputEncoder> encoders_;
  std::vector<ConstMatrix> input_values_;
  std::vector<const DeviceBuffer*> resident_;
  Range only_step_;
  MatrixBuffer initial_states_, burn_in_states_;
  std::vector<std::uint8_t> no_starts_;
};

}  // namespace rltrain
