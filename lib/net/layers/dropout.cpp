// Dropout (Srivastava et al., 2014). The InputEncoder draws the mask, so that both back ends get
// the same one; the layer only multiplies by it.
#include <fmt/format.h>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct DropoutOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("rate", dropout.rate, "The probability that a unit is set to 0")
        .at_least(0)
        .below(1);
    fields.add("environmental", dropout.is_environmental,
               "Environmental dropout: one mask over the last axis for a whole episode, shared by "
               "all such layers");
    fields.add("spare", dropout.spare, "The last N features of the last axis are never dropped");
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    if (dropout.spare > (layer.shape.empty() ? 1 : layer.shape.back())) {
      context.refuse("spare", fmt::format("cannot spare {} on the last axis of {}", dropout.spare,
                                          describe_input(*context.inputs[0])));
    }
  }

  std::optional<DropoutSpec> noise() const override { return dropout; }

  DropoutSpec dropout{.rate = 0.1};
};

/// Its inputs are the value and the mask.
class DropoutNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    kernels_.multiply_each(steps.of(inputs[0]->value).data, steps.of(inputs[1]->value).data,
                           steps.of(preactivations_).flat());
  }

  void backward(const StepRange& steps) override {
    const Matrix output_gradient = steps.of(gradient);
    kernels_.multiply_each(output_gradient.data, steps.of(inputs[1]->value).data,
                           output_gradient.flat());
    inputs[0]->receive_gradient(steps, output_gradient);
  }
};

/// An exported policy drops nothing.
std::string export_dropout(const OnnxLayer& onnx) { return onnx.inputs[0]; }

void write_dropout(const CLayer& c) {
  c.writer.call(c_copy, c.inputs[0], c.layer.width(), c.output);
}

}  // namespace

extern const LayerKind dropout_layer{
    .name = "dropout",
    .help = "In training, zeroes random units and scales up the rest",
    .make_options = make_layer_options<DropoutOptions>,
    .make_node = make_node<DropoutNode>,
    .export_onnx = export_dropout,
    .export_c = write_dropout,
};

}  // namespace rltrain
