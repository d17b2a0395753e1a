#include "net/export/layers.hpp"

#include <algorithm>
#include <cmath>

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
      case Op::encoder: return encode(layer, x[0]);
      case Op::attention: return attend(layer, x);
      case Op::scores: return match(layer, x);
      case Op::input:
      case Op::flatten:
      case Op::dropout: break;
    }
    return x[0];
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
    const std::string after = lstm_step(layer, 0, x, state_in(layer));
    state_out(layer, after);
    return block(layer, after, 0);
  }

  /// From h and c side by side to the next, with the four parameters from `first`.
  std::string lstm_step(const Layer& layer, std::size_t first, const std::string& x,
                        const std::string& before) {
    const std::size_t units = layer.parameters[first + 1].shape[1];
    const auto part = [&](const std::string& value, std::size_t index) {
      return b_.columns(value, {index * units, units});
    };
    const std::string sums = b_.op("Add", {affine(layer, x, first, first + 2),
                                           affine(layer, part(before, 0), first + 1, first + 3)});
    const auto gate = [&](std::size_t index, const std::string& value) {
      return b_.op("Mul", {b_.op("Sigmoid", {part(sums, index)}), value});
    };
    const std::string cell =
        b_.op("Add", {gate(0, b_.op("Tanh", {part(sums, 2)})), gate(1, part(before, 1))});
    return b_.concat({gate(3, b_.op("Tanh", {cell})), cell});
  }

  std::string is_zero(const std::string& value) {
    return b_.op("Equal", {b_.cast(value, Type::float32), b_.number(0)});
  }

  /// Unrolled, since ONNX's own LSTM can skip padding only at the end.
  std::string encode(const Layer& layer, const std::string& tokens) {
    const std::size_t units = layer.shape.back() / 2, length = layer.width() / (2 * units);
    const std::string zeros = b_.op(
        "Mul", {b_.cast(b_.columns(tokens, {0, 1}), Type::float32), b_.floats(Floats(2 * units))});
    Names outputs(2 * length);
    for (const std::size_t direction : {0, 1}) {
      std::string state = zeros;
      for (std::size_t i = 0; i < length; ++i) {
        const std::size_t t = direction == 0 ? i : length - 1 - i;
        const std::string token = b_.columns(tokens, {t, 1});
        const std::string word = b_.reshape(b_.op("Gather", {parameter(layer, 0), token}),
                                            {layer.parameters[0].shape[1]});
        const std::string is_padding = is_zero(token);
        state =
            b_.op("Where", {is_padding, state, lstm_step(layer, 1 + 4 * direction, word, state)});
        outputs[2 * t + direction] =
            b_.columns(b_.op("Where", {is_padding, zeros, state}), {0, units});
      }
    }
    return b_.concat(outputs);
  }

  Shape items_shape(const Layer& layer) const {
    const Layer& items = graph_.layers[layer.inputs[1]];
    return {items.width() / items.shape.back(), items.shape.back()};
  }

  std::string match(const Layer& layer, const Names& x) {
    const Shape items = items_shape(layer);
    const std::string key = b_.reshape(affine(layer, x[0], 0, 1), {items[1], 1});
    return b_.reshape(b_.op("MatMul", {b_.reshape(x[1], items), key}), {items[0]});
  }

  std::string attend(const Layer& layer, const Names& x) {
    const Shape items = items_shape(layer);
    const auto hide = [&](const std::string& value, double filling) {
      return x.size() < 3 ? value : b_.op("Where", {is_zero(x[2]), b_.number(filling), value});
    };
    const std::string scores =
        b_.op("Mul", {match(layer, x), b_.number(1 / std::sqrt(static_cast<double>(items[1])))});
    const std::string shares = hide(b_.op("Softmax", {hide(scores, -1e30)}), 0);
    return b_.reshape(b_.op("MatMul", {b_.reshape(shares, {1, items[0]}), b_.reshape(x[1], items)}),
                      {items[1]});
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
