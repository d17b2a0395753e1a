#include "net/export/layers.hpp"

#include <algorithm>

namespace rltrain::onnx_data {
namespace {

std::string activate(Builder& b, Activation activation, const std::string& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::tanh: return b.op("Tanh", {x});
    case Activation::relu: return b.op("Relu", {x});
    case Activation::relu6: return b.op("Clip", {x, b.number(0), b.number(6)});
    case Activation::leaky_relu: return b.op("LeakyRelu", {x}, {{"alpha", leaky_slope}});
    case Activation::elu: return b.op("Elu", {x});
    case Activation::sigmoid: return b.op("Sigmoid", {x});
    case Activation::silu: return b.op("Mul", {x, b.op("Sigmoid", {x})});
    case Activation::gelu: {
      const std::string square = b.op("Mul", {b.op("Mul", {x, x}), b.number(gelu_cubic)});
      const std::string sum = b.op("Mul", {x, b.op("Add", {square, b.number(gelu_linear)})});
      return b.op("Mul", {x, b.op("Sigmoid", {sum})});
    }
  }
  return x;
}

class Translator {
 public:
  Translator(Builder& builder, const Graph& graph, std::span<const float> parameters)
      : b_(builder), graph_(graph), parameters_(parameters) {}

  /// Before its activation. `x` are its inputs.
  std::string compute(const Layer& layer, const Names& x) {
    switch (layer.op) {
      case Op::dense: return affine(layer, x[0], 0, 1);
      case Op::conv2d: return convolve(layer, x[0]);
      case Op::layer_norm:
        return b_.reshape(
            b_.op("LayerNormalization",
                  {b_.reshape(x[0], layer.shape), parameter(layer, 0), parameter(layer, 1)},
                  {{"axis", 1}, {"epsilon", layer_norm_epsilon}}),
            {layer.width()});
      case Op::embedding:
        return b_.reshape(b_.op("Gather", {parameter(layer, 0), x[0]}), {layer.width()});
      case Op::gru: return gru(layer, x[0]);
      case Op::lstm: return lstm(layer, x[0]);
      case Op::previous: return state_in(layer);
      case Op::concat: return b_.concat(x);
      case Op::add: return b_.op("Sum", x);
      default: return x[0];
    }
  }

  void state_out(const Layer& layer, const std::string& value) {
    b_.output({"state_out." + layer.name, Type::float32, integers_of({layer.state.size})}, value);
  }

 private:
  std::string state_in(const Layer& layer) {
    return b_.input({"state_in." + layer.name, Type::float32, integers_of({layer.state.size})});
  }

  /// In the shape that it has in memory.
  std::string parameter(const Layer& layer, std::size_t index) {
    const Parameter& own = layer.parameters[index];
    Shape shape = own.shape;
    if (own.is_transposed) std::ranges::reverse(shape);
    return b_.floats(own.range.of(parameters_), shape, "params." + own.name);
  }

  std::string affine(const Layer& layer, const std::string& x, std::size_t weight,
                     std::size_t bias) {
    return b_.op("Gemm", {x, parameter(layer, weight), parameter(layer, bias)});
  }

  std::string block(const Layer& layer, const std::string& value, std::size_t index) {
    return b_.columns(value, {index * layer.width(), layer.width()});
  }

  std::string convolve(const Layer& layer, const std::string& x) {
    const auto [kernel, stride, padding] = layer.window;
    const std::string images = b_.reshape(x, graph_.layers[layer.inputs[0]].shape);
    return b_.reshape(b_.op("Conv", {images, parameter(layer, 0), parameter(layer, 1)},
                            {{"strides", integers_of(Shape(2, stride))},
                             {"pads", integers_of(Shape(4, padding))}}),
                      {layer.width()});
  }

  std::string gru(const Layer& layer, const std::string& x) {
    const std::string before = state_in(layer);
    const std::string from_input = affine(layer, x, 0, 2);
    const std::string from_hidden = affine(layer, before, 1, 3);
    const std::string gates = b_.op("Sigmoid", {b_.op("Add", {from_input, from_hidden})});
    const std::string recalled =
        b_.op("Mul", {block(layer, gates, 0), block(layer, from_hidden, 2)});
    const std::string fresh =
        b_.op("Tanh", {b_.op("Add", {block(layer, from_input, 2), recalled})});
    const std::string kept = b_.op("Mul", {block(layer, gates, 1), b_.op("Sub", {before, fresh})});
    std::string hidden = b_.op("Add", {fresh, kept});
    state_out(layer, hidden);
    return hidden;
  }

  std::string lstm(const Layer& layer, const std::string& x) {
    const std::string before = state_in(layer);
    const std::string sums =
        b_.op("Add", {affine(layer, x, 0, 2), affine(layer, block(layer, before, 0), 1, 3)});
    const auto gate = [&](std::size_t index, const std::string& value) {
      return b_.op("Mul", {b_.op("Sigmoid", {block(layer, sums, index)}), value});
    };
    const std::string cell = b_.op(
        "Add", {gate(0, b_.op("Tanh", {block(layer, sums, 2)})), gate(1, block(layer, before, 1))});
    std::string hidden = gate(3, b_.op("Tanh", {cell}));
    state_out(layer, b_.concat({hidden, cell}));
    return hidden;
  }

  Builder& b_;
  const Graph& graph_;
  std::span<const float> parameters_;
};

}  // namespace

std::string add_layers(Builder& builder, const Graph& graph, std::span<const float> parameters,
                       const std::function<std::string(const Layer&)>& feed) {
  Translator translator(builder, graph, parameters);
  Names values(graph.layers.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Layer& layer = graph.layers[i];
    Names x;
    for (const std::size_t input : layer.inputs) x.push_back(values[input]);
    values[i] = layer.op == Op::input
                    ? feed(layer)
                    : activate(builder, layer.activation, translator.compute(layer, x));
  }
  for (const Layer& layer : graph.layers) {
    if (layer.op == Op::previous) translator.state_out(layer, values[layer.inputs[0]]);
  }
  return values[graph.outputs[0]];
}

}  // namespace rltrain::onnx_data
