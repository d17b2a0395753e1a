// A learned position embedding: row i of `weight` is added to item i.
#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct PositionsOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override { return InputSpec::Form::items; }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.required_items(0).shape;
    add_parameter(layer, "weight", layer.shape, Init::normal, 0.3);
  }
};

class PositionsNode final : public Node {
 public:
  using Node::Node;

  void prepare() override { value = outputs_.reshape(context_.rows, width_); }

  void forward(const StepRange& steps) override {
    const Matrix sums = steps.of(outputs_);
    std::ranges::copy(steps.of(inputs[0]->value).flat(), sums.data);
    for (std::size_t row = 0; row < sums.rows; ++row)
      kernels_.add_scaled(1, parameter(0).data(), sums.row(row));
  }

  void backward(const StepRange& steps) override {
    inputs[0]->receive_gradient(steps, steps.of(gradient));
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    kernels_.sum_rows(gradient.view(), layer.parameters[0].range.of(gradients));
  }

 private:
  MatrixBuffer outputs_;
};

std::string export_positions(const OnnxLayer& onnx) {
  const auto width = static_cast<std::int64_t>(onnx.layer.width());
  const std::string flat =
      onnx.builder.op("Reshape", {onnx.parameter(0), onnx.builder.integers({width})});
  return onnx.builder.op("Add", {onnx.inputs[0], flat});
}

void write_positions(const CLayer& c) {
  c.writer.call(c_copy, c.inputs[0], c.layer.width(), c.output);
  c.writer.call(c_add, c.parameter(0), c.layer.width(), c.output);
}

}  // namespace

extern const LayerKind positions_layer{
    .name = "positions",
    .help = "Adds a learned vector to each item, by its row",
    .make_options = make_layer_options<PositionsOptions>,
    .make_node = make_node<PositionsNode>,
    .export_onnx = export_positions,
    .export_c = write_positions,
};

}  // namespace rltrain
