// A delay of one step, which is the only way for a graph to hold a cycle.
#include <fmt/format.h>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/recurrent_state.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct PreviousOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The input's size; needed only in a cycle, if the input sets none")
        .at_least(1);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    // In a cycle the input is not built yet, so the shape must come from `size`.
    if (context.inputs.empty() && !context.size)
      context.refuse("size",
                     fmt::format("needs a size, since that of '{}' depends on it", inputs[0]));
    layer.shape = context.inputs.empty() ? Shape{*context.size} : context.inputs[0]->shape;
    layer.state.size = layer.width();
  }
};

/// It is always in the graph's loop, so it gets one step at a time.
class PreviousNode final : public Node {
 public:
  PreviousNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context), state_(context, layer.state) {}

  void prepare() override { value = state_.prepare(); }
  void forward(const StepRange& step) override { state_.load_previous(step, inputs[0]->value); }
  void write_state(Matrix states) override { state_.write(inputs[0]->value, states); }
  void backward(const StepRange& step) override {
    if (inputs[0]->needs_gradient)
      state_.backward(step, step.of(gradient), inputs[0]->gradient.view());
  }

 private:
  RecurrentState state_;
};

std::string export_previous(const OnnxLayer& onnx) { return onnx.state_in(); }

void write_previous(const CLayer& c) { c.writer.call(c_copy, c.state, c.layer.width(), c.output); }

}  // namespace

extern const LayerKind previous_layer{
    .name = "previous",
    .help = "Its input one step earlier; zeros at an episode's start",
    .make_options = make_layer_options<PreviousOptions>,
    .make_node = make_node<PreviousNode>,
    .export_onnx = export_previous,
    .export_c = write_previous,
    .extra_memory = recurrent_memory,
    .reads_previous_step = true,
};

}  // namespace rltrain
