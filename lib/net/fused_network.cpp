#include "net/fused_network.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace rltrain {
namespace {

class FusedDense {
 public:
  FusedDense(const Layer& layer, const simd::Kernels& kernels) : layer_(layer), kernels_(kernels) {}

  ConstMatrix forward(const ParameterView& parameters, ConstMatrix inputs) {
    parameters_ = parameters;
    inputs_ = inputs;
    const Matrix sums = sums_.reshape(inputs.rows, layer_.width);
    const Matrix outputs =
        slope_needs_input(layer_.activation) ? outputs_.reshape(inputs.rows, layer_.width) : sums;
    (is_narrow() ? kernels_.narrow_dense
                 : kernels_.dense)({.inputs = inputs,
                                    .weights = is_narrow() ? transposed_weights() : weights(),
                                    .bias = layer_.bias.of(parameters.values).data(),
                                    .activation = layer_.activation,
                                    .sums = sums,
                                    .outputs = outputs});
    return outputs;
  }

  /// Turns the outputs' gradient into the sums', in place, and writes the parameters' if asked.
  void backward(Matrix gradient, std::span<float> parameter_gradient) {
    if (layer_.activation != Activation::linear) {
      kernels_.activation_gradient(layer_.activation, sums_.view().data, gradient.data,
                                   gradient.flat());
    }
    if (parameter_gradient.empty()) return;
    kernels_.sum_rows(gradient, layer_.bias.of(parameter_gradient));
    const Matrix of_weights{layer_.weight.of(parameter_gradient).data(), layer_.input_width,
                            layer_.width};
    if (is_narrow()) {
      const Matrix transposed = scratch_.reshape(layer_.width, layer_.input_width);
      kernels_.multiply_transposed(gradient, inputs_, transposed);
      kernels_.transpose(transposed, of_weights);
    } else {
      kernels_.multiply_transposed(inputs_, gradient, of_weights);
    }
  }

  void pass_back(ConstMatrix sums_gradient, Matrix input_gradient, bool accumulate) {
    kernels_.multiply(sums_gradient, transposed_weights(), input_gradient, accumulate);
  }

 private:
  /// With so few outputs, vectors are better filled along the inputs.
  bool is_narrow() const { return layer_.width <= 4 && layer_.input_width >= 16; }

  ConstMatrix weights() const {
    return {layer_.weight.of(parameters_.values).data(), layer_.input_width, layer_.width};
  }

  ConstMatrix transposed_weights() {
    if (layer_.width == 1) return {weights().data, 1, layer_.input_width};
    if (transposed_version_ != parameters_.version) {
      kernels_.transpose(weights(), transposed_.reshape(layer_.width, layer_.input_width));
      transposed_version_ = parameters_.version;
    }
    return transposed_.view();
  }

  Layer layer_;
  const simd::Kernels& kernels_;
  ParameterView parameters_;
  ConstMatrix inputs_;
  MatrixBuffer sums_;  // Overwritten by the outputs, unless the slope needs them.
  MatrixBuffer outputs_;
  MatrixBuffer transposed_;
  std::optional<std::uint64_t> transposed_version_;
  MatrixBuffer scratch_;
};

class FusedNetwork final : public Network {
 public:
  FusedNetwork(const Graph& graph, const simd::Kernels& kernels)
      : output_nodes_(graph.outputs), outputs_(graph.outputs.size()) {
    for (const Layer& layer : graph.layers)
      nodes_.push_back({FusedDense(layer, kernels), layer.input});
  }

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       const NetworkInputs& inputs) override {
    for (Node& node : nodes_) {
      node.value = node.layer.forward(parameters,
                                      node.input ? nodes_[*node.input].value : inputs.observations);
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = nodes_[output_nodes_[i]].value;
    return outputs_;
  }

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) override {
    check_equal(output_gradients.size(), outputs_.size());
    for (Node& node : nodes_) {
      node.gradient.reshape(node.value.rows, node.value.columns);
      node.has_gradient = false;
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      Node& node = nodes_[output_nodes_[i]];
      check_equal(output_gradients[i].size(), node.value.size());
      std::ranges::copy(output_gradients[i].flat(), node.gradient.view().data);
      node.has_gradient = true;
    }
    bool observations_have_gradient = false;
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      check(node->has_gradient, "a cut in which an output needs every layer");
      const Matrix gradient = node->gradient.view();
      node->layer.backward(gradient, into.parameters);
      if (node->input) {
        Node& source = nodes_[*node->input];
        node->layer.pass_back(gradient, source.gradient.view(),
                              std::exchange(source.has_gradient, true));
      } else if (into.observations.size() > 0) {
        node->layer.pass_back(gradient, into.observations,
                              std::exchange(observations_have_gradient, true));
      }
    }
  }

 private:
  struct Node {
    FusedDense layer;
    std::optional<std::size_t> input;
    ConstMatrix value{};
    MatrixBuffer gradient{};
    bool has_gradient = false;
  };

  std::vector<Node> nodes_;
  std::vector<std::size_t> output_nodes_;
  std::vector<ConstMatrix> outputs_;
};

}  // namespace

std::unique_ptr<Network> make_fused_network(const Graph& graph, const simd::Kernels& kernels) {
  return std::make_unique<FusedNetwork>(graph, kernels);
}

}  // namespace rltrain
