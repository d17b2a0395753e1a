// A two-dimensional convolution with a square kernel.
#include "net/layers/conv2d.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct Conv2dOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of channels").at_least(1);
    fields.add("kernel", geometry.kernel, "The side of the square window")
        .at_least(1)
        .at_most(1000);
    fields.add("stride", geometry.stride, "Pixels from one window to the next").at_least(1);
    fields.add("padding", geometry.padding, "Zeros around each edge").at_most(1000);
    fields.add("channels_last", channels_last,
               "Whether an observation is [height, width, channels]; unset: judged by its shape");
    declare_activation(fields);
    declare_gain(fields);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override { return InputSpec::Form::image; }
  std::optional<bool> reads_channels_last() const override { return channels_last; }

  void build(const BuildContext& context, Layer& layer) const override {
    const Layer& input = *context.inputs[0];
    const Shape& image = input.shape;
    if (image.size() != 3)
      context.refuse("input", fmt::format("needs [channels, height, width], but reads {}",
                                          describe_input(input)));
    if (channels_last && !input.is_input())
      context.refuse("channels_last", "reads another layer, whose channels always come first");
    if (std::min(image[1], image[2]) + 2 * geometry.padding < geometry.kernel) {
      context.refuse("kernel", fmt::format("has a kernel of [{0}, {0}], which does not fit in {1}",
                                           geometry.kernel, describe_input(input)));
    }
    const auto output_side = [&](std::size_t side) {
      return (side + 2 * geometry.padding - geometry.kernel) / geometry.stride + 1;
    };
    layer.shape = {context.required_size(), output_side(image[1]), output_side(image[2])};
    layer.activation = activation;
    layer.settings = geometry;
    add_parameter(layer, "weight", {layer.shape[0], image[0], geometry.kernel, geometry.kernel},
                  Init::orthogonal, gain.value_or(context.default_gain));
    add_parameter(layer, "bias", {layer.shape[0]}, Init::constant, 0);
  }

  ConvGeometry geometry;
  std::optional<bool> channels_last;
};

/// Convolves by im2col, one image at a time so that its patches stay in the cache:
///     [channels, positions] = weights [channels, patch size] · patches [patch size, positions].
class Conv2dNode final : public ActivatedNode {
 public:
  Conv2dNode(const Layer& layer, const NodeContext& context)
      : ActivatedNode(layer, context),
        channels_(layer.shape[0]),
        positions_(width_ / channels_),
        patch_size_(layer.parameters[0].range.size / channels_) {
    const Shape& image = context.graph.layers[layer.inputs[0]].shape;
    const auto [kernel, stride, padding] = layer.settings_as<ConvGeometry>();
    padded_.resize(element_count(image) + 1);
    for (std::size_t element = 0; element < patch_size_; ++element) {
      for (std::size_t position = 0; position < positions_; ++position) {
        // In the top or left padding, y or x wraps around and so fails the bounds test too.
        const std::size_t y =
            position / layer.shape[2] * stride + element / kernel % kernel - padding;
        const std::size_t x = position % layer.shape[2] * stride + element % kernel - padding;
        const std::size_t pixel = (element / (kernel * kernel) * image[1] + y) * image[2] + x;
        patch_indices_.push_back(
            static_cast<std::int32_t>(y < image[1] && x < image[2] ? pixel : padded_.size() - 1));
      }
    }
    patches_.reshape(patch_size_, positions_);
    transposed_patches_.reshape(positions_, patch_size_);
  }

  void forward(const StepRange& steps) override {
    const ConstMatrix images = steps.of(inputs[0]->value);
    for (std::size_t row = 0; row < images.rows; ++row) {
      const Matrix preactivations = planes(steps.of(preactivations_), row);
      for (std::size_t channel = 0; channel < channels_; ++channel)
        std::ranges::fill(preactivations.row(channel), parameter(1)[channel]);
      kernels_.multiply_add(weights(), im2col(images.row(row)), preactivations);
    }
    activate(steps);
  }

  void backward(const StepRange& steps) override {
    const Matrix own_gradient = backward_activation(steps);
    Node& input = *inputs[0];
    for (std::size_t row = 0; input.needs_gradient && row < own_gradient.rows; ++row) {
      kernels_.multiply_transposed(weights(), planes(own_gradient, row), patches_.view());
      const std::span<float> image = steps.of(input.gradient).row(row);
      std::ranges::fill(padded_, 0.0F);
      if (input.accumulates_gradient) std::ranges::copy(image, padded_.begin());
      for (std::size_t i = 0; i < patch_indices_.size(); ++i)
        padded_[patch_indices_[i]] += patches_.view().data[i];
      std::copy_n(padded_.begin(), image.size(), image.begin());
    }
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    const Matrix weight_gradient{layer.parameters[0].range.of(gradients).data(), channels_,
                                 patch_size_};
    std::ranges::fill(weight_gradient.flat(), 0.0F);
    for (std::size_t row = 0; row < context_.rows; ++row) {
      kernels_.transpose(im2col(inputs[0]->value.row(row)), transposed_patches_.view());
      kernels_.multiply_add(planes(gradient.view(), row), transposed_patches_.view(),
                            weight_gradient);
    }
    kernels_.sum_rows(gradient.view(), batch_sums_.reshape(1, width_).flat());
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      const std::span<const float> plane = planes(batch_sums_.view(), 0).row(channel);
      layer.parameters[1].range.of(gradients)[channel] = std::reduce(plane.begin(), plane.end());
    }
  }

 private:
  ConstMatrix weights() const { return {parameter(0).data(), channels_, patch_size_}; }
  /// One row of `rows` as [channels, positions].
  Matrix planes(Matrix rows, std::size_t row) const {
    return {rows.row(row).data(), channels_, positions_};
  }

  ConstMatrix im2col(std::span<const float> image) {
    *std::ranges::copy(image, padded_.begin()).out = 0;
    kernels_.gather(padded_.data(), patch_indices_.data(), patches_.view().flat());
    return patches_.view();
  }

  std::size_t channels_, positions_, patch_size_;
  Floats padded_;  // One image, followed by a zero that stands for all padding.
  std::vector<std::int32_t> patch_indices_;  // Each patch element's index in `padded_`.
  MatrixBuffer patches_, transposed_patches_, batch_sums_;
};

/// The node keeps one image's patches three times: as indices, as values, and transposed.
LayerMemory conv2d_memory(const Layer& layer) {
  const auto channels = static_cast<double>(layer.shape[0]);
  const double positions = static_cast<double>(layer.width()) / channels;
  const double patch_size = static_cast<double>(layer.parameters[0].range.size) / channels;
  return {.workspace = 3 * positions * patch_size};
}

std::string export_conv2d(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const auto [kernel, stride, padding] = onnx.layer.settings_as<ConvGeometry>();
  const std::string images = builder.reshape(onnx.inputs[0], onnx.input_layer(0).shape);
  return builder.reshape(builder.op("Conv", {images, onnx.parameter(0), onnx.parameter(1)},
                                    {{"strides", integers_of(Shape(2, stride))},
                                     {"pads", integers_of(Shape(4, padding))}}),
                         {onnx.layer.width()});
}

}  // namespace

extern const LayerKind conv2d_layer{
    .name = "conv2d",
    .help = "A convolution over an image",
    .make_options = make_layer_options<Conv2dOptions>,
    .make_node = make_node<Conv2dNode>,
    .export_onnx = export_conv2d,
    .extra_memory = conv2d_memory,
};

}  // namespace rltrain
