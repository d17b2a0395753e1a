// A dueling head (Wang et al., 2016):  Q[a] = V + A[a] - mean A.  V and each action's A have the
// same width: one number, or a categorical critic's logits.
#include <fmt/format.h>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct DuelingOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields, "The advantages of all actions, and then the value");
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (context.inputs.size() != 2)
      context.refuse("input", "needs two inputs: the advantages, and the value");
    const Layer &advantages = *context.inputs[0], &value = *context.inputs[1];
    if (advantages.width() % value.width() != 0) {
      context.refuse("input", fmt::format("cannot cut {} into pieces as wide as {}",
                                          describe_input(advantages), describe_input(value)));
    }
    layer.shape = {advantages.width()};
  }
};

class DuelingNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    const ConstMatrix advantages = steps.of(inputs[0]->value), values = steps.of(inputs[1]->value);
    const Matrix sums = sum_over_actions(advantages);
    kernels_.scale(-share(), sums.data, sums.flat());
    kernels_.add_scaled(1, values.data, sums.flat());
    add_to_each_action(advantages, sums, steps.of(preactivations_));
  }

  void backward(const StepRange& steps) override {
    const Matrix grads = steps.of(gradient), sums = sum_over_actions(grads);
    inputs[1]->receive_gradient(steps, sums);
    kernels_.scale(-share(), sums.data, sums.flat());
    add_to_each_action(grads, sums, grads);
    inputs[0]->receive_gradient(steps, grads);
  }

 private:
  std::size_t value_width() const { return inputs[1]->layer.width(); }
  /// 1 / the number of actions.
  float share() const { return static_cast<float>(value_width()) / static_cast<float>(width_); }

  Matrix sum_over_actions(ConstMatrix all) {
    const Matrix sums = sums_.reshape(all.rows, value_width());
    for (std::size_t row = 0; row < all.rows; ++row)
      kernels_.sum_rows({all.row(row).data(), width_ / sums.columns, sums.columns}, sums.row(row));
    return sums;
  }

  static void add_to_each_action(ConstMatrix all, ConstMatrix terms, Matrix result) {
    for (std::size_t row = 0; row < all.rows; ++row) {
      for (std::size_t first = 0; first < all.columns; first += terms.columns) {
        for (std::size_t i = 0; i < terms.columns; ++i)
          result.row(row)[first + i] = all.row(row)[first + i] + terms.row(row)[i];
      }
    }
  }

  MatrixBuffer sums_;
};

std::string export_dueling(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const std::size_t width = onnx.input_layer(1).width();
  const std::string advantages =
      builder.reshape(onnx.inputs[0], {onnx.layer.width() / width, width});
  const std::string mean = builder.op("ReduceMean", {advantages}, {{"axes", Integers{1}}});
  const std::string shift = builder.op("Sub", {builder.reshape(onnx.inputs[1], {1, width}), mean});
  return builder.reshape(builder.op("Add", {advantages, shift}), {onnx.layer.width()});
}

const CFunction c_dueling{"dueling", R"(
/* advantages and q are [actions][width]. */
static void dueling(const float* advantages, long actions, const float* value, long width,
                    float* q) {
  for (long i = 0; i < width; ++i) {
    float sum = 0.0f;
    for (long a = 0; a < actions; ++a) sum += advantages[a * width + i];
    for (long a = 0; a < actions; ++a)
      q[a * width + i] = advantages[a * width + i] + (value[i] - sum / (float)actions);
  }
})"};

void write_dueling(const CLayer& c) {
  const std::size_t width = c.input_layer(1).width();
  c.writer.call(c_dueling, c.inputs[0], c.layer.width() / width, c.inputs[1], width, c.output);
}

}  // namespace

extern const LayerKind dueling_layer{
    .name = "dueling",
    .help = "Each action's advantage, minus the mean advantage, plus the value",
    .make_options = make_layer_options<DuelingOptions>,
    .make_node = make_node<DuelingNode>,
    .export_onnx = export_dueling,
    .export_c = write_dueling,
};

}  // namespace rltrain
