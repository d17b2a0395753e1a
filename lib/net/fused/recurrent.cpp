// The layers with state. The cells take their inputs' products for a whole stretch at once, and
// only their own step by step.
#include <algorithm>

#include "net/fused/affine.hpp"

namespace rltrain::fused {
namespace {

/// A vector that each row finds as its sequence left it one step earlier.
class Memory {
 public:
  Memory(const Pass& pass, Range state) : pass_(pass), state_(state) {}

  ConstMatrix prepare() { return before.reshape(pass_.rows, state_.size); }

  /// `after` has all rows, of which the earlier step's are filled in.
  ConstMatrix recall(const StepRange& step, ConstMatrix after) {
    const Matrix found = step.of(before);
    for (std::size_t i = 0; i < found.rows; ++i) {
      if (starts(step, i)) {
        std::ranges::fill(found.row(i), 0.0F);
      } else {
        std::ranges::copy(step.first_step == 0 ? state_.of(pass_.packed.states.row(i))
                                               : after.row(earlier_row(step, i)),
                          found.row(i).begin());
      }
    }
    return found;
  }

  /// Adds the gradient of what the step recalled to that of `after`.
  void pass_back(const StepRange& step, ConstMatrix recalled, Matrix after) const {
    for (std::size_t i = 0; step.first_step > 0 && i < recalled.rows; ++i) {
      if (!starts(step, i))
        pass_.kernels.add_scaled(1, recalled.row(i).data(), after.row(earlier_row(step, i)));
    }
  }

  void write(ConstMatrix after, Matrix states) const {
    copy_columns(after, 0, states, state_.offset, state_.size);
  }

  MatrixBuffer before;

 private:
  bool starts(const StepRange& step, std::size_t i) const {
    return pass_.packed.starts[step.steps[0].offset + i] != 0;
  }
  std::size_t earlier_row(const StepRange& step, std::size_t i) const {
    return pass_.packed.steps[step.first_step - 1].offset + i;
  }

  const Pass& pass_;
  Range state_;
};

class Previous final : public Node {
 public:
  Previous(const Layer& layer, const Pass& pass) : Node(layer, pass), memory_(pass, layer.state) {}

  void prepare() override { value = memory_.prepare(); }
  void forward(const StepRange& step) override { memory_.recall(step, inputs[0]->value); }
  void write_state(Matrix states) override { memory_.write(inputs[0]->value, states); }
  void backward(const StepRange& step) override {
    if (inputs[0]->wants_gradient)
      memory_.pass_back(step, step.of(gradient), inputs[0]->gradient.view());
  }

 private:
  Memory memory_;
};

/// What the GRU and the LSTM share.
class Cell : public Node {
 public:
  Cell(const Layer& layer, const Pass& pass)
      : Node(layer, pass),
        gate_width_(layer.parameters[0].shape[0]),
        from_input_(layer.parameters[0], layer.parameters[2], pass),
        from_hidden_(layer.parameters[1], layer.parameters[3], pass),
        hidden_memory_(pass, {layer.state.offset, width_}) {}

  void prepare() override {
    value = hidden_.reshape(pass_.rows, width_);
    gates_.reshape(pass_.rows, gate_width_);
    hidden_sums_.reshape(pass_.rows, gate_width_);
    hidden_memory_.prepare();
  }

  void forward(const StepRange& stretch) final {
    from_input_.forward(stretch.of(inputs[0]->value), stretch.of(gates_));
    for (std::size_t i = 0; i < stretch.steps.size(); ++i) {
      const StepRange step = stretch.at(i);
      from_hidden_.forward(hidden_memory_.recall(step, value), step.of(hidden_sums_));
      advance(step);
    }
  }

  void write_state(Matrix states) override { hidden_memory_.write(value, states); }

  void backward(const StepRange& stretch) final {
    if (stretch.first_step + stretch.steps.size() == pass_.packed.steps.size()) start_backward();
    for (std::size_t i = stretch.steps.size(); i-- > 0;) {
      const StepRange step = stretch.at(i);
      kernels_.add_scaled(1, step.of(gradient).data, step.of(hidden_gradient_).flat());
      retreat(step);
      if (step.first_step == 0) continue;
      from_hidden_.add_gradient(step.of(hidden_sums_gradient()), step.of(hidden_gradient_));
      hidden_memory_.pass_back(step, step.of(hidden_gradient_), hidden_gradient_.view());
    }
    from_input_.pass_back(stretch.of(gates_), *inputs[0], stretch);
  }

  void write_gradient(std::span<float> buffer) final {
    from_input_.write_gradient(inputs[0]->value, gates_.view(), buffer);
    from_hidden_.write_gradient(hidden_memory_.before.view(), hidden_sums_gradient(), buffer);
  }

 protected:
  /// From the two sums to the step's `hidden_`, leaving the gates in `gates_`.
  virtual void advance(const StepRange& step) = 0;
  /// Replaces the step's `gates_` by their sums' gradient, and its `hidden_gradient_` by that of
  /// the recalled hidden state, as far as that does not pass through a product.
  virtual void retreat(const StepRange& step) = 0;
  virtual Matrix hidden_sums_gradient() = 0;
  virtual void start_backward() {
    std::ranges::fill(hidden_gradient_.reshape(pass_.rows, width_).flat(), 0.0F);
  }

  std::size_t gate_width_;
  Affine from_input_, from_hidden_;
  Memory hidden_memory_;
  MatrixBuffer hidden_, gates_, hidden_sums_, hidden_gradient_;
};

class Gru final : public Cell {
 public:
  using Cell::Cell;

 private:
  simd::GruStep view(const StepRange& step) {
    return {step.of(gates_), step.of(hidden_sums_), step.of(hidden_memory_.before)};
  }
  void advance(const StepRange& step) override { kernels_.gru(view(step), step.of(hidden_)); }
  void retreat(const StepRange& step) override {
    kernels_.gru_gradient(view(step), step.of(hidden_gradient_));
  }
  Matrix hidden_sums_gradient() override { return hidden_sums_.view(); }
};

class Lstm final : public Cell {
 public:
  Lstm(const Layer& layer, const Pass& pass)
      : Cell(layer, pass), cell_memory_(pass, {layer.state.offset + width_, width_}) {}

  void prepare() override {
    Cell::prepare();
    cell_.reshape(pass_.rows, width_);
    cell_memory_.prepare();
  }

  void write_state(Matrix states) override {
    Cell::write_state(states);
    cell_memory_.write(cell_.view(), states);
  }

 private:
  simd::LstmStep view(const StepRange& step) {
    return {step.of(gates_), step.of(cell_memory_.before), step.of(cell_)};
  }

  void advance(const StepRange& step) override {
    cell_memory_.recall(step, cell_.view());
    kernels_.lstm(view(step), step.of(hidden_sums_), step.of(hidden_));
  }

  void start_backward() override {
    Cell::start_backward();
    std::ranges::fill(cell_gradient_.reshape(pass_.rows, width_).flat(), 0.0F);
  }

  void retreat(const StepRange& step) override {
    kernels_.lstm_gradient(view(step), step.of(hidden_gradient_), step.of(cell_gradient_));
    cell_memory_.pass_back(step, step.of(cell_gradient_), cell_gradient_.view());
  }

  Matrix hidden_sums_gradient() override { return gates_.view(); }

  Memory cell_memory_;
  MatrixBuffer cell_, cell_gradient_;
};

}  // namespace

std::unique_ptr<Node> make_gru(const Layer& layer, const Pass& pass) {
  return std::make_unique<Gru>(layer, pass);
}
std::unique_ptr<Node> make_lstm(const Layer& layer, const Pass& pass) {
  return std::make_unique<Lstm>(layer, pass);
}
std::unique_ptr<Node> make_previous(const Layer& layer, const Pass& pass) {
  return std::make_unique<Previous>(layer, pass);
}

}  // namespace rltrain::fused
