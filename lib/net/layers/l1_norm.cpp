// TD7's AvgL1Norm (Fujimoto et al., 2023), within each row:  x / (mean |x| + epsilon).
#include "net/layers/l1_norm.hpp"

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct L1NormOptions final : LayerOptions {
  void declare_keys(Fields& fields) override { declare_input(fields); }
  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
  }
};

class L1NormNode final : public Node {
 public:
  using Node::Node;

  void prepare() override {
    value = outputs_.reshape(context_.rows, width_);
    scales_.reshape(context_.rows, 1);
  }

  void forward(const StepRange& steps) override {
    kernels_.l1_norm(steps.of(inputs[0]->value), l1_norm_epsilon, steps.of(scales_).data,
                     steps.of(outputs_));
  }

  void backward(const StepRange& steps) override {
    kernels_.l1_norm_gradient(steps.of(outputs_), steps.of(scales_).data, steps.of(gradient));
    inputs[0]->receive_gradient(steps, steps.of(gradient));
  }

 private:
  MatrixBuffer outputs_, scales_;
};

std::string export_l1_norm(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const std::string mean =
      builder.op("ReduceMean", {builder.op("Abs", {onnx.inputs[0]})}, {{"axes", Integers{1}}});
  return builder.op("Div",
                    {onnx.inputs[0], builder.op("Add", {mean, builder.number(l1_norm_epsilon)})});
}

const CFunction c_l1_norm{"l1_norm", R"(
static void l1_norm(const float* x, long count, float epsilon, float* y) {
  float sum = 0.0f;
  for (long i = 0; i < count; ++i) sum += fabsf(x[i]);
  for (long i = 0; i < count; ++i) y[i] = x[i] / (sum / (float)count + epsilon);
})"};

void write_l1_norm(const CLayer& c) {
  c.writer.call(c_l1_norm, c.inputs[0], c.layer.width(), l1_norm_epsilon, c.output);
}

}  // namespace

extern const LayerKind l1_norm_layer{
    .name = "l1_norm",
    .help = "The whole input, divided by its mean absolute value",
    .make_options = make_layer_options<L1NormOptions>,
    .make_node = make_node<L1NormNode>,
    .export_onnx = export_l1_norm,
    .export_c = write_l1_norm,
};

}  // namespace rltrain
