// Layer normalisation (Ba, Kiros and Hinton, 2016), within each row or each pixel's channels:
//     activation(weight × (x - mean) / sqrt(variance + epsilon) + bias).
#include "net/layers/layer_norm.hpp"

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct LayerNormOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("per_pixel", per_pixel,
               "For a convolution's output: normalise over the channels of each pixel separately");
    declare_activation(fields);
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.activation = activation;
    const bool is_per_pixel = per_pixel.value_or(false);
    if (is_per_pixel && layer.shape.size() != 3)
      context.refuse("per_pixel", "needs [channels, height, width] to normalise each pixel");
    const Shape shape = is_per_pixel ? Shape{layer.shape[0]} : layer.shape;
    add_parameter(layer, "weight", shape, Init::constant, 1);
    add_parameter(layer, "bias", shape, Init::constant, 0);
  }

  std::optional<bool> per_pixel;
};

/// The kernels normalise rows. So under `per_pixel`, each image is transposed to [pixels, channels]
/// before a kernel, and back after it.
class LayerNormNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void prepare() override {
    ActivatedNode::prepare();
    normalized_.reshape(context_.rows * groups_, size_);
    scales_.reshape(context_.rows * groups_, 1);
  }

  void forward(const StepRange& steps) override {
    apply(steps.of(inputs[0]->value), steps.of(preactivations_), [&](ConstMatrix from, Matrix to) {
      kernels_.layer_norm(buffers(steps), from, parameter(1).data(), layer_norm_epsilon, to);
    });
    activate(steps);
  }

  void backward(const StepRange& steps) override {
    const Matrix preactivation_gradient = backward_activation(steps);
    if (!inputs[0]->needs_gradient) return;
    apply(preactivation_gradient, scratch_.reshape(preactivation_gradient.rows, width_),
          [&](ConstMatrix from, Matrix to) {
            kernels_.layer_norm_gradient(buffers(steps), from, to);
          });
    inputs[0]->receive_gradient(steps, scratch_.view());
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    const ConstMatrix preactivation_gradient = by_group(gradient.view());
    kernels_.multiply_each(preactivation_gradient.data, normalized_.view().data,
                           scratch_.reshape(preactivation_gradient.rows, size_).flat());
    kernels_.sum_rows(scratch_.view(), layer.parameters[0].range.of(gradients));
    kernels_.sum_rows(preactivation_gradient, layer.parameters[1].range.of(gradients));
  }

 private:
  simd::LayerNormBuffers buffers(const StepRange& steps) {
    const Range rows{steps.rows().offset * groups_, steps.rows().size * groups_};
    return {normalized_.view().slice(rows), scales_.view().slice(rows).data, parameter(0).data()};
  }

  /// Rearranges `rows` to have one row for each group.
  ConstMatrix by_group(ConstMatrix rows) {
    if (groups_ == 1) return rows;
    const Matrix pixels = pixels_in_.reshape(rows.rows * groups_, size_);
    for (std::size_t row = 0; row < rows.rows; ++row)
      kernels_.transpose({rows.row(row).data(), size_, groups_},
                         pixels.slice(row * groups_, groups_));
    return pixels;
  }

  /// Calls kernel(from, to) on matrices with a row for each group.
  template <class Kernel>
  void apply(ConstMatrix from, Matrix to, Kernel kernel) {
    if (groups_ == 1) return kernel(from, to);
    const Matrix pixels = pixels_out_.reshape(from.rows * groups_, size_);
    kernel(by_group(from), pixels);
    for (std::size_t row = 0; row < to.rows; ++row)
      kernels_.transpose(pixels.slice(row * groups_, groups_),
                         {to.row(row).data(), size_, groups_});
  }

  std::size_t groups_ = normalized_groups(layer), size_ = width_ / groups_;
  MatrixBuffer normalized_, scales_, scratch_, pixels_in_, pixels_out_;
};

LayerMemory layer_norm_memory(const Layer& layer) {
  return {.per_row = normalized_groups(layer) > 1 ? static_cast<double>(layer.width()) : 0};
}

std::string export_layer_norm(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Shape& shape = onnx.layer.parameters[0].shape;
  const std::size_t groups = normalized_groups(onnx.layer);
  const auto transpose = [&](const std::string& value) {
    return groups > 1 ? builder.op("Transpose", {value}, {{"perm", Integers{0, 2, 1}}}) : value;
  };
  const std::string input =
      transpose(builder.reshape(onnx.inputs[0], groups > 1 ? Shape{shape[0], groups} : shape));
  const std::string output =
      builder.op("LayerNormalization", {input, onnx.parameter(0), onnx.parameter(1)},
                 {{"axis", groups > 1 ? 2 : 1}, {"epsilon", layer_norm_epsilon}});
  return builder.reshape(transpose(output), {onnx.layer.width()});
}

const CFunction c_layer_norm{"layer_norm", R"(
/* x and y are [count][groups], and each group is normalised apart. */
static void layer_norm(const float* x, long count, long groups, const float* weight,
                       const float* bias, float epsilon, float* y) {
  for (long group = 0; group < groups; ++group, ++x, ++y) {
    float mean = 0.0f, squares = 0.0f;
    for (long i = 0; i < count; ++i) mean += x[i * groups];
    mean /= (float)count;
    for (long i = 0; i < count; ++i) squares += (x[i * groups] - mean) * (x[i * groups] - mean);
    const float scale = 1.0f / sqrtf(squares / (float)count + epsilon);
    for (long i = 0; i < count; ++i)
      y[i * groups] = (x[i * groups] - mean) * scale * weight[i] + bias[i];
  }
})"};

void write_layer_norm(const CLayer& c) {
  const std::string weight = c.parameter(0);
  const std::size_t groups = normalized_groups(c.layer);
  c.writer.call(c_layer_norm, c.inputs[0], c.layer.width() / groups, groups, weight, c.parameter(1),
                layer_norm_epsilon, c.output);
}

}  // namespace

extern const LayerKind layer_norm_layer{
    .name = "layer_norm",
    .help =
        "Normalises the whole input to mean 0 and variance 1, then applies a learned scale and "
        "bias",
    .make_options = make_layer_options<LayerNormOptions>,
    .make_node = make_node<LayerNormNode>,
    .export_onnx = export_layer_norm,
    .export_c = write_layer_norm,
    .extra_memory = layer_norm_memory,
};

}  // namespace rltrain
