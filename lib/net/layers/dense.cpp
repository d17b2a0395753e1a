// A fully connected layer: activation(input · weight + bias).
#include <cmath>
#include <utility>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/affine.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct DenseOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of units; an output layer takes its size from the spaces")
        .at_least(1);
    fields.add("per_item", per_item,
               "Apply the same weights to each item of a set: [N, W] gives [N, size]");
    declare_activation(fields);
    declare_gain(fields);
    fields.choice("init", init, {"orthogonal", "uniform"},
                  "uniform: weights and biases within gain / sqrt(inputs), with gain 1 unless set, "
                  "as in PyTorch; unset: orthogonal");
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override {
    return per_item == true ? InputSpec::Form::items : InputSpec::Form::features;
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape =
        per_item == true ? context.required_items(0).shape : Shape{context.inputs[0]->width()};
    const std::size_t fan_in = std::exchange(layer.shape.back(), context.required_size());
    layer.activation = activation;
    add_matrix(layer, "weight", layer.shape.back(), fan_in, gain.value_or(context.default_gain));
    add_parameter(layer, "bias", {layer.shape.back()}, Init::constant, 0);
    if (init != "uniform") return;
    for (LayerParameter& parameter : layer.parameters) {
      parameter.init = Init::uniform;
      parameter.scale = gain.value_or(1) / std::sqrt(fan_in);
    }
  }

  std::optional<bool> per_item;
  std::optional<std::string> init;
};

class DenseNode final : public ActivatedNode {
 public:
  DenseNode(const Layer& layer, const NodeContext& context)
      : ActivatedNode(layer, context), affine_(layer.parameters[0], layer.parameters[1], context) {}

  void forward(const StepRange& steps) override {
    affine_.forward(steps.of(inputs[0]->value), layer.activation, steps.of(preactivations_),
                    steps.of(outputs()));
  }
  void backward(const StepRange& steps) override {
    affine_.backward(backward_activation(steps), *inputs[0], steps);
  }
  void write_parameter_gradient(std::span<float> gradients) override {
    affine_.write_parameter_gradient(inputs[0]->value, gradient.view(), gradients);
  }

 private:
  Affine affine_;
};

std::string export_dense(const OnnxLayer& onnx) {
  return onnx.affine(onnx.inputs[0], 0, 1, onnx.layer.item_count());
}

void write_dense(const CLayer& c) { c.affine(c.inputs[0], 0, 1, c.output, c.layer.item_count()); }

}  // namespace

extern const LayerKind dense_layer{
    .name = "dense",
    .help = "activation(weight * input + bias), over the whole input or each of its items",
    .make_options = make_layer_options<DenseOptions>,
    .make_node = make_node<DenseNode>,
    .export_onnx = export_dense,
    .export_c = write_dense,
};

}  // namespace rltrain
