#include "net/export/c_layer.hpp"

#include <algorithm>

namespace rltrain {
namespace {

/// The activation as a C expression in `x`. Empty for the identity.
std::string formula_of(Activation activation) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::tanh: return "tanhf(x)";
    case Activation::relu: return "x > 0.0f ? x : 0.0f";
    case Activation::relu6: return "fminf(fmaxf(x, 0.0f), 6.0f)";
    case Activation::leaky_relu:
      return fmt::format("x > 0.0f ? x : {} * x", c_literal(leaky_slope));
    case Activation::elu: return "x > 0.0f ? x : expm1f(x)";
    case Activation::sigmoid: return "sigmoid(x)";
    case Activation::silu: return "x * sigmoid(x)";
    case Activation::gelu:
      return fmt::format("x * sigmoid(x * ({} + {} * x * x))", c_literal(gelu_linear),
                         c_literal(gelu_cubic));
  }
  return "";
}

void activate(CWriter& writer, const Layer& layer, Range value) {
  const std::string formula = formula_of(layer.activation);
  if (formula.empty()) return;
  if (formula.find(c_sigmoid.name) != std::string::npos) writer.use(c_sigmoid);
  writer.open_block(fmt::format("for (long i = {}; i < {}; ++i)", value.offset, value.end()));
  writer.statement("const float x = scratch[i];");
  writer.statement(fmt::format("scratch[i] = {};", formula));
  writer.close_block();
}

/// For each layer, the index of the last layer that reads it; or the number of layers, if its value
/// is needed after the whole pass.
std::vector<std::size_t> last_readers(const Graph& graph) {
  const std::size_t end = graph.layers.size();
  std::vector<std::size_t> last(end);
  last[graph.outputs[0]] = end;
  for (std::size_t i = 0; i < end; ++i) {
    const Layer& layer = graph.layers[i];
    for (const std::size_t input : layer.inputs)
      last[input] = std::max(last[input], layer.kind->reads_previous_step ? end : i);
  }
  return last;
}

}  // namespace

const CFunction c_affine{"affine", R"(
/* y = x . weight + bias, where weight is [inputs][outputs]. */
static void affine(const float* x, long inputs, const float* weight, const float* bias,
                   long outputs, float* restrict y) {
  for (long j = 0; j < outputs; ++j) y[j] = bias[j];
  for (long i = 0; i < inputs; ++i) {
    for (long j = 0; j < outputs; ++j) y[j] += x[i] * weight[i * outputs + j];
  }
})"};

std::string CLayer::parameter(std::size_t index) const {
  const Parameter& wanted = layer.parameters[index];
  return writer.floats(wanted.range.of(parameters), wanted.name);
}

void CLayer::affine(const std::string& x, std::size_t weight, std::size_t bias,
                    const std::string& y, std::size_t items) const {
  const Shape& shape = layer.parameters[weight].shape;  // [outputs, inputs], as in files.
  const std::string weights = parameter(weight);
  for_each_item(items, [&](const ItemPointer& item) {
    writer.call(c_affine, item(x, shape[1]), shape[1], weights, parameter(bias), shape[0],
                item(y, shape[0]));
  });
}

void CLayer::for_each_item(std::size_t count,
                           const std::function<void(const ItemPointer&)>& body) const {
  if (count == 1) return body([](const std::string& first, std::size_t) { return first; });
  writer.open_block(fmt::format("for (long item = 0; item < {}; ++item)", count));
  body([](const std::string& first, std::size_t width) {
    return fmt::format("{} + item * {}", first, width);
  });
  writer.close_block();
}

CNetwork write_layers(CWriter& writer, const Graph& graph, std::span<const float> parameters,
                      const std::function<void(const Layer&, const std::string&)>& export_input) {
  const std::vector<std::size_t> last = last_readers(graph);
  std::vector<Range> values(graph.layers.size());
  Names states(graph.layers.size());
  std::size_t recurrent_size = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Layer& layer = graph.layers[i];
    if (layer.is_input(InputSpec::Form::noise)) continue;
    writer.comment(fmt::format("{}: {}", layer.name, layer.kind->name));
    values[i] = writer.allocate(layer.width());
    states[i] = c_offset("state->memory", recurrent_size);
    recurrent_size += layer.state.size;

    const std::string output = CWriter::pointer_to(values[i]);
    Names inputs;
    for (const std::size_t input : layer.inputs)
      inputs.push_back(CWriter::pointer_to(values[input]));
    std::vector<Range> finished;
    if (layer.is_input()) {
      export_input(layer, output);
    } else {
      layer.kind->export_c({writer, graph, layer, parameters, inputs, output, states[i], finished});
    }
    activate(writer, layer, values[i]);
    for (const std::size_t input : layer.inputs) {
      if (last[input] == i && values[input].size > 0) finished.push_back(values[input]);
    }
    for (const Range range : finished) writer.release(range);
  }
  // A `previous` layer's input may come later in the graph, so its next state is known only now.
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Layer& layer = graph.layers[i];
    if (layer.kind->reads_previous_step)
      writer.call(c_copy, CWriter::pointer_to(values[layer.inputs[0]]), layer.width(), states[i]);
  }
  return {CWriter::pointer_to(values[graph.outputs[0]]), recurrent_size};
}

}  // namespace rltrain
