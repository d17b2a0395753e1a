// A fully connected layer: activation(input · weight + bias).
#include <cmath>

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
    declare_activation(fields);
    declare_gain(fields);
    fields.choice("init", init, {"orthogonal", "uniform"},
                  "uniform: weights and biases within gain / sqrt(inputs), with gain 1 unless set, "
                  "as in PyTorch; unset: orthogonal");
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = {context.required_size()};
    layer.activation = activation;
    add_matrix(layer, "weight", layer.width(), context.inputs[0]->width(),
               gain.value_or(context.default_gain));
    add_parameter(layer, "bias", layer.shape, Init::constant, 0);
    if (init != "uniform") return;
    for (LayerParameter& parameter : layer.parameters) {
      parameter.init = Init::uniform;
      parameter.scale = gain.value_or(1) / std::sqrt(context.inputs[0]->width());
    }
  }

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

std::string export_dense(const OnnxLayer& onnx) { return onnx.affine(onnx.inputs[0], 0, 1); }

void write_dense(const CLayer& c) { c.affine(c.inputs[0], 0, 1, c.output); }

}  // namespace

extern const LayerKind dense_layer{
    .name = "dense",
    .help = "activation(weight * input + bias), over the whole input",
    .make_options = make_layer_options<DenseOptions>,
    .make_node = make_node<DenseNode>,
    .export_onnx = export_dense,
    .export_c = write_dense,
};

}  // namespace rltrain
