// Layer normalisation (Ba, Kiros and Hinton, 2016), within each row, item or pixel:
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
    fields.add("per_item", per_item, "For a set [N, W]: normalise each item separately");
    declare_activation(fields);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override {
    return per_item == true ? InputSpec::Form::items : InputSpec::Form::features;
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.activation = activation;
    if (per_pixel == true && per_item == true)
      context.refuse("per_item", "cannot be both per_pixel and per_item");
    if (per_pixel == true && layer.shape.size() != 3)
      context.refuse("per_pixel", "needs [channels, height, width] to normalise each pixel");
    const Shape shape = per_pixel == true  ? Shape{layer.shape[0]}
                        : per_item == true ? Shape{context.required_items(0).shape.back()}
                                           : layer.shape;
    const std::size_t units = element_count(shape), groups = layer.width() / units;
    layer.settings =
        per_item == true ? NormGeometry{groups, units, 1} : NormGeometry{1, units, groups};
    add_parameter(layer, "weight", shape, Init::constant, 1);
    add_parameter(layer, "bias", shape, Init::constant, 0);
  }

  std::optional<bool> per_pixel, per_item;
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
    if (geometry_.pixels == 1) return rows.with_columns(size_);
    const Matrix pixels = pixels_in_.reshape(rows.rows * groups_, size_);
    for (std::size_t row = 0; row < rows.rows; ++row)
      kernels_.transpose({rows.row(row).data(), size_, groups_},
                         pixels.slice(row * groups_, groups_));
    return pixels;
  }

  /// Calls kernel(from, to) on matrices with a row for each group.
  template <class Kernel>
  void apply(ConstMatrix from, Matrix to, Kernel kernel) {
    if (geometry_.pixels == 1) return kernel(by_group(from), to.with_columns(size_));
    const Matrix pixels = pixels_out_.reshape(from.rows * groups_, size_);
    kernel(by_group(from), pixels);
    for (std::size_t row = 0; row < to.rows; ++row)
      kernels_.transpose(pixels.slice(row * groups_, groups_),
                         {to.row(row).data(), size_, groups_});
  }

  NormGeometry geometry_ = layer.settings_as<NormGeometry>();
  std::size_t size_ = geometry_.size, groups_ = width_ / size_;
  MatrixBuffer normalized_, scales_, scratch_, pixels_in_, pixels_out_;
};

LayerMemory layer_norm_memory(const Layer& layer) {
  const bool is_transposed = layer.settings_as<NormGeometry>().pixels > 1;
  return {.per_row = is_transposed ? static_cast<double>(layer.width()) : 0};
}

std::string export_layer_norm(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Shape& shape = onnx.layer.parameters[0].shape;
  const auto [items, size, pixels] = onnx.layer.settings_as<NormGeometry>();
  const Shape grouped = pixels > 1 ? Shape{size, pixels} : items > 1 ? Shape{items, size} : shape;
  const auto transpose = [&, is_needed = pixels > 1](const std::string& value) {
    return is_needed ? builder.op("Transpose", {value}, {{"perm", Integers{0, 2, 1}}}) : value;
  };
  const std::string input = transpose(builder.reshape(onnx.inputs[0], grouped));
  const std::string output =
      builder.op("LayerNormalization", {input, onnx.parameter(0), onnx.parameter(1)},
                 {{"axis", items * pixels > 1 ? 2 : 1}, {"epsilon", layer_norm_epsilon}});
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
  const auto& row = c.layer.settings_as<NormGeometry>();
  c.for_each_item(row.items, [&](const CLayer::ItemPointer& item) {
    c.writer.call(c_layer_norm, item(c.inputs[0], row.size), row.size, row.pixels, weight,
                  c.parameter(1), layer_norm_epsilon, item(c.output, row.size));
  });
}

}  // namespace

extern const LayerKind layer_norm_layer{
    .name = "layer_norm",
    .help =
        "Normalises its input to mean 0 and variance 1, then applies a learned scale and "
        "bias",
    .make_options = make_layer_options<LayerNormOptions>,
    .make_node = make_node<LayerNormNode>,
    .export_onnx = export_layer_norm,
    .export_c = write_layer_norm,
    .extra_memory = layer_norm_memory,
};

}  // namespace rltrain
