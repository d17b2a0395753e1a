// Replaces the items that a mask hides with zeros, so that nothing above depends on padding.
#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct MaskOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields, "The items, and a mask: an observation part whose zeros hide items");
  }

  InputSpec::Form input_form(std::size_t position) const override {
    return position == 0 ? InputSpec::Form::items : InputSpec::Form::mask;
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (inputs.size() != 2) context.refuse("input", "needs [items, mask]");
    layer.shape = context.required_items(0).shape;
    context.require_mask(1, {layer.item_count()});
  }
};

class MaskNode final : public Node {
 public:
  using Node::Node;

  void prepare() override { value = outputs_.reshape(context_.rows, width_); }

  void forward(const StepRange& steps) override {
    std::ranges::copy(steps.of(inputs[0]->value).flat(), steps.of(outputs_).data);
    clear_hidden(steps, outputs_);
  }

  void backward(const StepRange& steps) override {
    clear_hidden(steps, gradient);
    inputs[0]->receive_gradient(steps, steps.of(gradient));
  }

 private:
  void clear_hidden(const StepRange& steps, MatrixBuffer& all) const {
    const Matrix items = steps.of(all).with_columns(layer.shape.back());
    const float* shown = steps.of(inputs[1]->value).data;
    for (std::size_t item = 0; item < items.rows; ++item) {
      if (shown[item] == 0) std::ranges::fill(items.row(item), 0.0F);
    }
  }

  MatrixBuffer outputs_;
};

std::string export_mask(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const std::size_t count = onnx.layer.item_count();
  const std::string items = builder.reshape(onnx.inputs[0], {count, onnx.layer.shape.back()});
  const std::string mask = builder.reshape(onnx.inputs[1], {count, 1});
  return builder.reshape(builder.masked_fill(items, mask, 0), {onnx.layer.width()});
}

const CFunction c_hide{"hide", R"(
static void hide(const float* x, const float* shown, long count, long width, float* y) {
  for (long i = 0; i < count * width; ++i) y[i] = shown[i / width] != 0.0f ? x[i] : 0.0f;
})"};

void write_mask(const CLayer& c) {
  c.writer.call(c_hide, c.inputs[0], c.inputs[1], c.layer.item_count(), c.layer.shape.back(),
                c.output);
}

}  // namespace

extern const LayerKind mask_layer{
    .name = "mask",
    .help = "A set's items, with zeros in place of those that a mask hides",
    .make_options = make_layer_options<MaskOptions>,
    .make_node = make_node<MaskNode>,
    .export_onnx = export_mask,
    .export_c = write_mask,
};

}  // namespace rltrain
