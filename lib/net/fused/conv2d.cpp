// One image at a time, so that its patches stay in the cache:
//     sums [channels, places] = weights [channels, taps] · patches [taps, places].
#include <algorithm>
#include <numeric>

#include "net/fused/node.hpp"

namespace rltrain::fused {
namespace {

class Conv2d final : public ActivatedNode {
 public:
  Conv2d(const Layer& layer, const Pass& pass)
      : ActivatedNode(layer, pass),
        channels_(layer.shape[0]),
        places_(width_ / channels_),
        taps_(layer.parameters[0].range.size / channels_) {
    const Shape& image = pass.graph.layers[layer.inputs[0]].shape;
    const auto [kernel, stride, padding] = layer.window;
    padded_.resize(element_count(image) + 1);
    for (std::size_t tap = 0; tap < taps_; ++tap) {
      for (std::size_t place = 0; place < places_; ++place) {
        // Before the first pixel these wrap around, and are outside too.
        const std::size_t y = place / layer.shape[2] * stride + tap / kernel % kernel - padding;
        const std::size_t x = place % layer.shape[2] * stride + tap % kernel - padding;
        const std::size_t pixel = (tap / (kernel * kernel) * image[1] + y) * image[2] + x;
        pixels_.push_back(
            static_cast<std::int32_t>(y < image[1] && x < image[2] ? pixel : padded_.size() - 1));
      }
    }
    patches_.reshape(taps_, places_);
    transposed_patches_.reshape(places_, taps_);
  }

  void forward(const StepRange& stretch) override {
    const ConstMatrix images = stretch.of(inputs[0]->value);
    for (std::size_t row = 0; row < images.rows; ++row) {
      const Matrix sums = planes(stretch.of(sums_), row);
      for (std::size_t channel = 0; channel < channels_; ++channel)
        std::ranges::fill(sums.row(channel), parameter(1)[channel]);
      kernels_.multiply_add(weights(), cut_patches(images.row(row)), sums);
    }
    activate(stretch);
  }

  void backward(const StepRange& stretch) override {
    const Matrix own = deactivate(stretch);
    Node& input = *inputs[0];
    for (std::size_t row = 0; input.wants_gradient && row < own.rows; ++row) {
      kernels_.multiply_transposed(weights(), planes(own, row), patches_.view());
      const std::span<float> image = stretch.of(input.gradient).row(row);
      std::ranges::fill(padded_, 0.0F);
      if (input.sums_gradients) std::ranges::copy(image, padded_.begin());
      for (std::size_t i = 0; i < pixels_.size(); ++i)
        padded_[pixels_[i]] += patches_.view().data[i];
      std::copy_n(padded_.begin(), image.size(), image.begin());
    }
  }

  void write_gradient(std::span<float> buffer) override {
    const Matrix of_weights{layer.parameters[0].range.of(buffer).data(), channels_, taps_};
    std::ranges::fill(of_weights.flat(), 0.0F);
    for (std::size_t row = 0; row < pass_.rows; ++row) {
      kernels_.transpose(cut_patches(inputs[0]->value.row(row)), transposed_patches_.view());
      kernels_.multiply_add(planes(gradient.view(), row), transposed_patches_.view(), of_weights);
    }
    kernels_.sum_rows(gradient.view(), totals_.reshape(1, width_).flat());
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      const std::span<const float> plane = planes(totals_.view(), 0).row(channel);
      layer.parameters[1].range.of(buffer)[channel] = std::reduce(plane.begin(), plane.end());
    }
  }

 private:
  ConstMatrix weights() const { return {parameter(0).data(), channels_, taps_}; }
  Matrix planes(Matrix rows, std::size_t row) const {
    return {rows.row(row).data(), channels_, places_};
  }

  ConstMatrix cut_patches(std::span<const float> image) {
    *std::ranges::copy(image, padded_.begin()).out = 0;
    kernels_.gather(padded_.data(), pixels_.data(), patches_.view().flat());
    return patches_.view();
  }

  std::size_t channels_, places_, taps_;
  Floats padded_;  // An image, and then one cell that stands for all its padding.
  std::vector<std::int32_t> pixels_;  // For each element of the patches, its place in that.
  MatrixBuffer patches_, transposed_patches_, totals_;
};

}  // namespace

std::unique_ptr<Node> make_conv2d(const Layer& layer, const Pass& pass) {
  return std::make_unique<Conv2d>(layer, pass);
}

}  // namespace rltrain::fused
