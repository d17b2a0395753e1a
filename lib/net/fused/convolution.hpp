#pragma once

#include "net/fused/multiplier.hpp"
#include "net/layers/conv2d.hpp"

namespace rltrain::fused {

/// A convolution with its bias, and its gradients, one image at a time so that it stays in the
/// cache. It is an implicit GEMM, which reads an image's patches in place through offset tables:
///     outputs [positions, filters] = patches [positions, patch] · weights [patch, filters].
/// Images, outputs and their gradients come and go as [channels, height, width].
class Convolution {
 public:
  Convolution(const Layer& layer, const NodeContext& context);

  /// `input` is one row of the input layer's value.
  void forward(ConstMatrix input, std::span<float> preactivations);
  /// Returns the gradient of one image, valid until the next call.
  std::span<const float> image_gradient(std::span<const float> output_gradient);
  void write_parameter_gradient(ConstMatrix inputs, ConstMatrix output_gradient,
                                std::span<float> gradients);

  /// The number of floats that it allocates besides the weights.
  static double workspace(const Layer& layer);

 private:
  std::size_t positions() const { return position_offsets_.size(); }
  std::size_t patch_size() const { return patch_offsets_.size(); }
  std::size_t window_size() const { return geometry_.kernel * geometry_.kernel; }
  std::size_t padded_pixels() const { return padded_height_ * padded_width_; }
  ConstMatrix weights() const {
    return {weight_.of(context_.parameters.values).data(), filters_, patch_size()};
  }

  /// Converts rows of the input layer's value to zero-padded float images.
  ConstMatrix padded_images(ConstMatrix inputs);
  /// Calls visit(offset, offset with padding) for each line of each channel of an image.
  template <class Visit>
  void for_each_line(Visit visit) const;
  ConstMatrix forward_weights();
  ConstMatrix backward_weights();

  const NodeContext& context_;
  const simd::Kernels& kernels_;
  Multiplier multiplier_;
  Range weight_, bias_;
  ConvGeometry geometry_;
  const InputSpec* bytes_;  // Null unless the input is still bytes.
  std::size_t filters_, channels_, height_, width_, padded_height_, padded_width_;

  /// Offsets in a padded image: the start of each position's patch, and each patch element relative
  /// to that start, in the order of the weights.
  std::vector<std::int32_t> position_offsets_, patch_offsets_;
  /// In a padded image whose channels come last: where each line of each position's patch starts.
  std::vector<std::int32_t> line_offsets_;

  PreparedWeights forward_weights_, backward_weights_;
  MatrixBuffer decoded_, padded_, outputs_, patches_, channels_last_, sums_;
};

}  // namespace rltrain::fused
