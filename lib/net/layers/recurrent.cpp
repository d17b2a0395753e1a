// The GRU and the LSTM, with PyTorch's formulas and order of gates. An LSTM's state is h, then c.
#include "net/layers/recurrent.hpp"

#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/affine.hpp"
#include "net/fused/recurrent_state.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

template <std::size_t Gates, std::size_t StateVectors>
struct CellOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of units").at_least(1);
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    const std::size_t units = context.required_size();
    layer.shape = {units};
    layer.state.size = StateVectors * units;
    add_cell_parameters(layer, "", Gates * units, context.inputs[0]->width(), units);
  }
};

/// What the GRU and the LSTM share. The input's product is computed for all steps at once, and only
/// the hidden state's product step by step.
class CellNode : public Node {
 public:
  CellNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context),
        gate_width_(layer.parameters[0].shape[0]),
        from_input_(layer.parameters[0], layer.parameters[2], context),
        from_hidden_(layer.parameters[1], layer.parameters[3], context),
        hidden_state_(context, {layer.state.offset, width_}) {}

  void prepare() override {
    value = hidden_.reshape(context_.rows, width_);
    gates_.reshape(context_.rows, gate_width_);
    hidden_gates_.reshape(context_.rows, gate_width_);
    hidden_state_.prepare();
  }

  void forward(const StepRange& steps) final {
    from_input_.forward(steps.of(inputs[0]->value), steps.of(gates_));
    for (std::size_t i = 0; i < steps.step_rows.size(); ++i) {
      const StepRange step = steps.at(i);
      from_hidden_.forward(hidden_state_.load_previous(step, value), step.of(hidden_gates_));
      forward_step(step);
    }
  }

  void write_state(Matrix states) override { hidden_state_.write(value, states); }

  void backward(const StepRange& steps) final {
    if (steps.first_step + steps.step_rows.size() == context_.packed.steps.size()) start_backward();
    for (std::size_t i = steps.step_rows.size(); i-- > 0;) {
      const StepRange step = steps.at(i);
      kernels_.add_scaled(1, step.of(gradient).data, step.of(hidden_gradient_).flat());
      backward_step(step);
      if (step.first_step == 0) continue;
      from_hidden_.add_input_gradient(step.of(hidden_gates_gradient()), step.of(hidden_gradient_));
      hidden_state_.backward(step, step.of(hidden_gradient_), hidden_gradient_.view());
    }
    from_input_.backward(steps.of(gates_), *inputs[0], steps);
  }

  void write_parameter_gradient(std::span<float> gradients) final {
    from_input_.write_parameter_gradient(inputs[0]->value, gates_.view(), gradients);
    from_hidden_.write_parameter_gradient(hidden_state_.previous.view(), hidden_gates_gradient(),
                                          gradients);
  }

 protected:
  /// Computes one step of `hidden_` from the two products, and leaves the gates in `gates_`.
  virtual void forward_step(const StepRange& step) = 0;
  /// Overwrites one step of `gates_` with the gradient of the gates' pre-activations. Overwrites
  /// `hidden_gradient_` with the previous hidden state's gradient, without the term that passes
  /// through weight_hh.
  virtual void backward_step(const StepRange& step) = 0;
  /// The gradient of the hidden state's product, once `backward_step` has run.
  virtual Matrix hidden_gates_gradient() = 0;
  virtual void start_backward() {
    std::ranges::fill(hidden_gradient_.reshape(context_.rows, width_).flat(), 0.0F);
  }

  std::size_t gate_width_;
  Affine from_input_, from_hidden_;
  RecurrentState hidden_state_;
  MatrixBuffer hidden_, gates_, hidden_gates_, hidden_gradient_;
};

class GruNode final : public CellNode {
 public:
  using CellNode::CellNode;

 private:
  simd::GruStep buffers(const StepRange& step) {
    return {step.of(gates_), step.of(hidden_gates_), step.of(hidden_state_.previous)};
  }
  void forward_step(const StepRange& step) override {
    kernels_.gru(buffers(step), step.of(hidden_));
  }
  void backward_step(const StepRange& step) override {
    kernels_.gru_gradient(buffers(step), step.of(hidden_gradient_));
  }
  Matrix hidden_gates_gradient() override { return hidden_gates_.view(); }
};

class LstmNode final : public CellNode {
 public:
  LstmNode(const Layer& layer, const NodeContext& context)
      : CellNode(layer, context), cell_state_(context, {layer.state.offset + width_, width_}) {}

  void prepare() override {
    CellNode::prepare();
    cell_.reshape(context_.rows, width_);
    cell_state_.prepare();
  }

  void write_state(Matrix states) override {
    CellNode::write_state(states);
    cell_state_.write(cell_.view(), states);
  }

 private:
  simd::LstmStep buffers(const StepRange& step) {
    return {step.of(gates_), step.of(cell_state_.previous), step.of(cell_)};
  }

  void forward_step(const StepRange& step) override {
    cell_state_.load_previous(step, cell_.view());
    kernels_.lstm(buffers(step), step.of(hidden_gates_), step.of(hidden_));
  }

  void start_backward() override {
    CellNode::start_backward();
    std::ranges::fill(cell_gradient_.reshape(context_.rows, width_).flat(), 0.0F);
  }

  void backward_step(const StepRange& step) override {
    kernels_.lstm_gradient(buffers(step), step.of(hidden_gradient_), step.of(cell_gradient_));
    cell_state_.backward(step, step.of(cell_gradient_), cell_gradient_.view());
  }

  Matrix hidden_gates_gradient() override { return gates_.view(); }

  RecurrentState cell_state_;
  MatrixBuffer cell_, cell_gradient_;
};

std::string export_gru(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const std::size_t units = onnx.layer.width();
  const auto block = [&](const std::string& value, std::size_t index) {
    return builder.columns(value, {index * units, units});
  };
  const std::string previous = onnx.state_in();
  const std::string from_input = onnx.affine(onnx.inputs[0], 0, 2);
  const std::string from_hidden = onnx.affine(previous, 1, 3);
  const std::string gates = builder.op("Sigmoid", {builder.op("Add", {from_input, from_hidden})});
  const std::string reset = builder.op("Mul", {block(gates, 0), block(from_hidden, 2)});
  const std::string candidate =
      builder.op("Tanh", {builder.op("Add", {block(from_input, 2), reset})});
  const std::string kept =
      builder.op("Mul", {block(gates, 1), builder.op("Sub", {previous, candidate})});
  std::string hidden = builder.op("Add", {candidate, kept});
  onnx.state_out(hidden);
  return hidden;
}

std::string export_lstm(const OnnxLayer& onnx) {
  const std::string state = export_lstm_step(onnx, 0, onnx.inputs[0], onnx.state_in());
  onnx.state_out(state);
  return onnx.builder.columns(state, {0, onnx.layer.width()});
}

const CFunction c_gru{"gru",
                      R"(
/* `a` and `b` are the products of the input and of h, each for reset, update and candidate. */
static void gru(const float* a, const float* b, long units, float* h) {
  for (long i = 0; i < units; ++i) {
    const float reset = sigmoid(a[i] + b[i]), update = sigmoid(a[units + i] + b[units + i]);
    const float candidate = tanhf(a[2 * units + i] + reset * b[2 * units + i]);
    h[i] = candidate + update * (h[i] - candidate);
  }
})",
                      {&c_sigmoid}};

const CFunction c_lstm{"lstm",
                       R"(
/* `a` and `b` are the products of the input and of h, each for input, forget, cell and output. */
static void lstm(const float* a, const float* b, long units, float* h) {
  float* const c = h + units;
  for (long i = 0; i < units; ++i, ++a, ++b) {
    c[i] = sigmoid(a[units] + b[units]) * c[i] +
           sigmoid(a[0] + b[0]) * tanhf(a[2 * units] + b[2 * units]);
    h[i] = sigmoid(a[3 * units] + b[3 * units]) * tanhf(c[i]);
  }
})",
                       {&c_sigmoid}};

void write_cell_step(const CLayer& c, const CFunction& cell, std::size_t first,
                     const std::string& input, const std::string& state) {
  const Shape& shape = c.layer.parameters[first + 1].shape;  // [gates × units, units]
  const std::string from_input = c.temporary(shape[0]), from_hidden = c.temporary(shape[0]);
  c.affine(input, first, first + 2, from_input);
  c.affine(state, first + 1, first + 3, from_hidden);
  c.writer.call(cell, from_input, from_hidden, shape[1], state);
}

void write_cell(const CLayer& c, const CFunction& cell) {
  write_cell_step(c, cell, 0, c.inputs[0], c.state);
  c.writer.call(c_copy, c.state, c.layer.width(), c.output);
}

void write_gru(const CLayer& c) { write_cell(c, c_gru); }
void write_lstm(const CLayer& c) { write_cell(c, c_lstm); }

}  // namespace

void add_cell_parameters(Layer& layer, const std::string& suffix, std::size_t gate_width,
                         std::size_t input_width, std::size_t units) {
  add_matrix(layer, "weight_ih" + suffix, gate_width, input_width, 1);
  add_matrix(layer, "weight_hh" + suffix, gate_width, units, 1);
  add_parameter(layer, "bias_ih" + suffix, {gate_width}, Init::constant, 0);
  add_parameter(layer, "bias_hh" + suffix, {gate_width}, Init::constant, 0);
}

std::string export_lstm_step(const OnnxLayer& onnx, std::size_t first, const std::string& input,
                             const std::string& state) {
  OnnxBuilder& builder = onnx.builder;
  const std::size_t units = onnx.layer.parameters[first + 1].shape[1];
  const auto block = [&](const std::string& value, std::size_t index) {
    return builder.columns(value, {index * units, units});
  };
  const std::string gates = builder.op("Add", {onnx.affine(input, first, first + 2),
                                               onnx.affine(block(state, 0), first + 1, first + 3)});
  const auto gate = [&](std::size_t index, const std::string& value) {
    return builder.op("Mul", {builder.op("Sigmoid", {block(gates, index)}), value});
  };
  const std::string cell =
      builder.op("Add", {gate(0, builder.op("Tanh", {block(gates, 2)})), gate(1, block(state, 1))});
  return builder.concat({gate(3, builder.op("Tanh", {cell})), cell});
}

void write_lstm_step(const CLayer& c, std::size_t first, const std::string& input,
                     const std::string& state) {
  write_cell_step(c, c_lstm, first, input, state);
}

extern const LayerKind gru_layer{
    .name = "gru",
    .help = "A gated recurrent unit, as PyTorch's GRUCell",
    .make_options = make_layer_options<CellOptions<3, 1>>,
    .make_node = make_node<GruNode>,
    .export_onnx = export_gru,
    .export_c = write_gru,
    .extra_memory = recurrent_memory,
};

extern const LayerKind lstm_layer{
    .name = "lstm",
    .help = "A long short-term memory, as PyTorch's LSTMCell",
    .make_options = make_layer_options<CellOptions<4, 2>>,
    .make_node = make_node<LstmNode>,
    .export_onnx = export_lstm,
    .export_c = write_lstm,
    .extra_memory = recurrent_memory,
};

}  // namespace rltrain
