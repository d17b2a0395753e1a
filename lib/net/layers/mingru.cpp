// The minimal GRU (Feng et al., 2024), with a highway connection (Srivastava et al., 2015):
//
//     [candidate, update, highway] = input · weight + bias
//     h = h' + sigmoid(update) × (candidate - h'),  where h' is the previous step's h
//     output = input + sigmoid(highway) × (h - input)
//
// No gate reads h, so a whole sequence takes one matrix product and an element-wise scan.
#include <algorithm>
#include <cmath>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/affine.hpp"
#include "net/fused/recurrent_state.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

/// The update gates start with time constants from 2 steps to `longest_memory`, evenly spaced in
/// their logarithm. With no bias, every unit would forget half of its state at each step.
std::vector<float> initial_mingru_bias(std::size_t units) {
  constexpr double longest_memory = 100;
  std::vector<float> bias(3 * units);
  for (std::size_t i = 0; i < units; ++i) {
    const double share = static_cast<double>(i) / static_cast<double>(units);
    bias[units + i] = static_cast<float>(-share * std::log(longest_memory - 1));
  }
  return bias;
}

struct MinGruOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    const std::size_t units = context.inputs[0]->width();
    layer.shape = {units};
    layer.state.size = units;
    add_matrix(layer, "weight", 3 * units, units, 1);
    add_parameter(layer, "bias", {3 * units}, Init::listed, 0);
    layer.parameters.back().listed_values = initial_mingru_bias(units);
  }
};

class MinGruNode final : public Node {
 public:
  MinGruNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context), affine_(layer.parameters[0], layer.parameters[1], context) {}

  void prepare() override {
    value = outputs_.reshape(context_.rows, width_);
    hidden_.reshape(context_.rows, width_);
    gates_.reshape(context_.rows, 3 * width_);
    const ConstMatrix states = context_.packed.states;
    copy_columns(states, layer.state.offset, carried_.reshape(states.rows, width_), 0, width_);
  }

  void forward(const StepRange& steps) override {
    affine_.forward(steps.of(inputs[0]->value), steps.of(gates_));
    for (std::size_t i = 0; i < steps.step_rows.size(); ++i) {
      const StepRange step = steps.at(i);
      kernels_.mingru(buffers(step), step.of(outputs_));
    }
  }

  void write_state(Matrix states) override {
    copy_columns(hidden_.view(), 0, states, layer.state.offset, width_);
  }

  void backward(const StepRange& steps) override {
    if (steps.first_step + steps.step_rows.size() == context_.packed.steps.size())
      std::ranges::fill(carried_.view().flat(), 0.0F);
    for (std::size_t i = steps.step_rows.size(); i-- > 0;) {
      const StepRange step = steps.at(i);
      kernels_.mingru_gradient(buffers(step), step.of(gradient));
    }
    if (!inputs[0]->needs_gradient) return;
    affine_.add_input_gradient(steps.of(gates_), steps.of(gradient));
    inputs[0]->receive_gradient(steps, steps.of(gradient));
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    affine_.write_parameter_gradient(inputs[0]->value, gates_.view(), gradients);
  }

 private:
  simd::MinGruStep buffers(const StepRange& step) {
    return {.inputs = step.of(inputs[0]->value),
            .starts = step.rows().of(context_.packed.starts).data(),
            .gates = step.of(gates_),
            .hidden = step.of(hidden_),
            .carried = carried_.view()};
  }

  Affine affine_;
  MatrixBuffer gates_, hidden_, outputs_, carried_;
};

std::string export_mingru(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const std::size_t units = onnx.layer.width();
  const std::string gates = onnx.affine(onnx.inputs[0], 0, 1);
  const auto block = [&](std::size_t index) {
    return builder.columns(gates, {index * units, units});
  };
  const auto blend = [&](const std::string& from, const std::string& to, std::size_t gate) {
    const std::string share = builder.op("Sigmoid", {block(gate)});
    return builder.op("Add", {from, builder.op("Mul", {share, builder.op("Sub", {to, from})})});
  };
  const std::string hidden = blend(onnx.state_in(), block(0), 1);
  onnx.state_out(hidden);
  return blend(onnx.inputs[0], hidden, 2);
}

const CFunction c_mingru{"mingru",
                         R"(
/* `a` is the input's product, for the candidate, the update gate and the highway gate. */
static void mingru(const float* x, const float* a, long units, float* h, float* y) {
  for (long i = 0; i < units; ++i) {
    h[i] += sigmoid(a[units + i]) * (a[i] - h[i]);
    y[i] = x[i] + sigmoid(a[2 * units + i]) * (h[i] - x[i]);
  }
})",
                         {&c_sigmoid}};

void write_mingru(const CLayer& c) {
  const std::string gates = c.temporary(3 * c.layer.width());
  c.affine(c.inputs[0], 0, 1, gates);
  c.writer.call(c_mingru, c.inputs[0], gates, c.layer.width(), c.state, c.output);
}

}  // namespace

extern const LayerKind mingru_layer{
    .name = "mingru",
    .help = "A minimal GRU with a highway connection, as wide as its input",
    .make_options = make_layer_options<MinGruOptions>,
    .make_node = make_node<MinGruNode>,
    .export_onnx = export_mingru,
    .export_c = write_mingru,
    .extra_memory = recurrent_memory,
};

}  // namespace rltrain
