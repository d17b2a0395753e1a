// A two-dimensional convolution with a square kernel.
#include "net/layers/conv2d.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/convolution.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct Conv2dOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of output channels").at_least(1);
    fields.add("kernel", geometry.kernel, "The side of the square kernel")
        .at_least(1)
        .at_most(1000);
    fields.add("stride", geometry.stride, "Pixels from one window to the next").at_least(1);
    fields.add("padding", geometry.padding, "Zeros around each edge").at_most(1000);
    fields.add(
        "channels_last", channels_last,
        "Whether an observation is [height, width, channels]; unset: guessed from its shape");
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

/// The activation, or its derivative, is applied to each image while it is still in the cache.
class Conv2dNode final : public ActivatedNode {
 public:
  Conv2dNode(const Layer& layer, const NodeContext& context)
      : ActivatedNode(layer, context), convolution_(layer, context) {}

  void forward(const StepRange& steps) override {
    for (std::size_t row = steps.rows().offset; row < steps.rows().end(); ++row) {
      const std::span<float> preactivations = preactivations_.view().row(row);
      convolution_.forward(inputs[0]->value.slice(row, 1), preactivations);
      kernels_.activate(layer.activation, preactivations.data(), outputs().row(row));
    }
  }

  void backward(const StepRange& steps) override {
    const Matrix preactivation_gradient = backward_activation(steps);
    Node& input = *inputs[0];
    if (!input.needs_gradient) return;
    const Matrix images = steps.of(input.gradient);
    const simd::ActivationDerivative derivative = input.accumulates_gradient
                                                      ? simd::ActivationDerivative()
                                                      : input.delegate_derivative(steps);
    for (std::size_t row = 0; row < images.rows; ++row) {
      const std::span<const float> term =
          convolution_.image_gradient(preactivation_gradient.row(row));
      if (input.accumulates_gradient) {
        kernels_.add_scaled(1, term.data(), images.row(row));
      } else if (derivative.activation == Activation::linear) {
        std::ranges::copy(term, images.row(row).begin());
      } else {
        kernels_.activation_gradient(derivative.activation, derivative.saved + row * images.columns,
                                     term.data(), images.row(row));
      }
    }
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    convolution_.write_parameter_gradient(inputs[0]->value, gradient.view(), gradients);
  }

 private:
  Convolution convolution_;
};

LayerMemory conv2d_memory(const Layer& layer) {
  return {.workspace = Convolution::workspace(layer)};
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

const CFunction c_conv2d{"conv2d", R"(
/* Images are [channels][height][width], and weight is [filters][channels][kernel][kernel]. */
static void conv2d(const float* x, long channels, long height, long width, const float* weight,
                   const float* bias, long kernel, long stride, long padding, long filters,
                   float* y) {
  for (long filter = 0; filter < filters; ++filter) {
    for (long top = -padding; top + kernel <= height + padding; top += stride) {
      for (long left = -padding; left + kernel <= width + padding; left += stride) {
        const float* w = weight + filter * channels * kernel * kernel;
        float sum = bias[filter];
        for (long c = 0; c < channels; ++c) {
          for (long row = top; row < top + kernel; ++row) {
            for (long column = left; column < left + kernel; ++column, ++w) {
              if (row >= 0 && row < height && column >= 0 && column < width)
                sum += *w * x[(c * height + row) * width + column];
            }
          }
        }
        *y++ = sum;
      }
    }
  }
})"};

void write_conv2d(const CLayer& c) {
  const auto [kernel, stride, padding] = c.layer.settings_as<ConvGeometry>();
  const Shape& image = c.input_layer(0).shape;
  const std::string weight = c.parameter(0);
  c.writer.call(c_conv2d, c.inputs[0], image[0], image[1], image[2], weight, c.parameter(1), kernel,
                stride, padding, c.layer.shape[0], c.output);
}

}  // namespace

extern const LayerKind conv2d_layer{
    .name = "conv2d",
    .help = "A convolution over an image",
    .make_options = make_layer_options<Conv2dOptions>,
    .make_node = make_node<Conv2dNode>,
    .export_onnx = export_conv2d,
    .export_c = write_conv2d,
    .extra_memory = conv2d_memory,
    .reads_bytes = true,
};

}  // namespace rltrain
