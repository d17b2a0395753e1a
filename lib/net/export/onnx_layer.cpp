#include "net/export/onnx_layer.hpp"

#include <algorithm>

namespace rltrain::onnx_data {
namespace {

std::string activate(OnnxBuilder& builder, Activation activation, const std::string& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::tanh: return builder.op("Tanh", {x});
    case Activation::relu: return builder.op("Relu", {x});
    case Activation::relu6: return builder.op("Clip", {x, builder.number(0), builder.number(6)});
    case Activation::leaky_relu: return builder.op("LeakyRelu", {x}, {{"alpha", leaky_slope}});
    case Activation::elu: return builder.op("Elu", {x});
    case Activation::sigmoid: return builder.op("Sigmoid", {x});
    case Activation::silu: return builder.op("Mul", {x, builder.op("Sigmoid", {x})});
    case Activation::gelu: {
      const std::string square =
          builder.op("Mul", {builder.op("Mul", {x, x}), builder.number(gelu_cubic)});
      const std::string sum =
          builder.op("Mul", {x, builder.op("Add", {square, builder.number(gelu_linear)})});
      return builder.op("Mul", {x, builder.op("Sigmoid", {sum})});
    }
  }
  return x;
}

}  // namespace

std::string OnnxLayer::parameter(std::size_t index) const {
  const Parameter& wanted = layer.parameters[index];
  Shape shape = wanted.shape;
  if (wanted.is_transposed) std::ranges::reverse(shape);
  return builder.floats(wanted.range.of(parameters), shape, "params." + wanted.name);
}

std::string OnnxLayer::affine(const std::string& x, std::size_t weight, std::size_t bias,
                              std::size_t items) const {
  if (items == 1) return builder.op("Gemm", {x, parameter(weight), parameter(bias)});
  const Shape& shape = layer.parameters[weight].shape;  // [outputs, inputs], as in files.
  const std::string products =
      builder.op("MatMul", {builder.reshape(x, {items, shape[1]}), parameter(weight)});
  return builder.reshape(builder.op("Add", {products, parameter(bias)}), {items * shape[0]});
}

std::string OnnxLayer::state_in() const {
  return builder.input({"state_in." + layer.name, Type::float32, integers_of({layer.state.size})});
}

void OnnxLayer::state_out(const std::string& value) const {
  builder.output({"state_out." + layer.name, Type::float32, integers_of({layer.state.size})},
                 value);
}

std::string add_layers(OnnxBuilder& builder, const Graph& graph, std::span<const float> parameters,
                       const std::function<std::string(const Layer&)>& export_input) {
  Names values(graph.layers.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Layer& layer = graph.layers[i];
    OnnxLayer onnx{builder, graph, layer, parameters};
    for (const std::size_t input : layer.inputs) onnx.inputs.push_back(values[input]);
    values[i] = layer.is_input()
                    ? export_input(layer)
                    : activate(builder, layer.activation, layer.kind->export_onnx(onnx));
  }
  // A `previous` layer's input may come later in the graph, so its next state is known only now.
  for (const Layer& layer : graph.layers) {
    if (layer.kind->reads_previous_step)
      OnnxLayer{builder, graph, layer, parameters}.state_out(values[layer.inputs[0]]);
  }
  return values[graph.outputs[0]];
}

}  // namespace rltrain::onnx_data
