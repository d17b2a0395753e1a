#pragma once

#include <algorithm>

#include "net/fused/node.hpp"

namespace rltrain::fused {

/// One vector of recurrent state, such as an LSTM's h or c. Each row reads the value that its
/// sequence had one step earlier, or zeros where an episode starts.
///
/// Below, `values` is the state after each row, for all rows of the batch.
class RecurrentState {
 public:
  /// `columns` locates the vector in the network's state.
  RecurrentState(const NodeContext& context, Range columns)
      : context_(context), columns_(columns) {}

  ConstMatrix prepare() { return previous.reshape(context_.rows, columns_.size); }

  /// Fills and returns one step's rows of `previous`. `values` must hold the step before.
  ConstMatrix load_previous(const StepRange& step, ConstMatrix values) {
    const Matrix loaded = step.of(previous);
    for (std::size_t i = 0; i < loaded.rows; ++i) {
      if (starts_episode(step, i)) {
        std::ranges::fill(loaded.row(i), 0.0F);
      } else {
        std::ranges::copy(step.first_step == 0 ? columns_.of(context_.packed.states.row(i))
                                               : values.row(previous_row(step, i)),
                          loaded.row(i).begin());
      }
    }
    return loaded;
  }

  /// Adds the gradient of one step's `previous` to the gradient of `values` at the step before.
  void backward(const StepRange& step, ConstMatrix previous_gradient,
                Matrix values_gradient) const {
    for (std::size_t i = 0; step.first_step > 0 && i < previous_gradient.rows; ++i) {
      if (starts_episode(step, i)) continue;
      context_.kernels.add_scaled(1, previous_gradient.row(i).data(),
                                  values_gradient.row(previous_row(step, i)));
    }
  }

  void write(ConstMatrix values, Matrix states) const {
    copy_columns(values, 0, states, columns_.offset, columns_.size);
  }

  MatrixBuffer previous;  // The state before each row.

 private:
  bool starts_episode(const StepRange& step, std::size_t sequence) const {
    return context_.packed.starts[step.step_rows[0].offset + sequence] != 0;
  }
  std::size_t previous_row(const StepRange& step, std::size_t sequence) const {
    return context_.packed.steps[step.first_step - 1].offset + sequence;
  }

  const NodeContext& context_;
  Range columns_;
};

/// For `LayerKind::extra_memory`: a rough allowance for the previous state, gates and gradients.
inline LayerMemory recurrent_memory(const Layer& layer) {
  return {.per_row = 5 * static_cast<double>(layer.state.size)};
}

}  // namespace rltrain::fused
