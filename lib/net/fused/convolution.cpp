#include "net/fused/convolution.hpp"

#include <algorithm>
#include <numeric>

#include "net/input_encoder.hpp"

namespace rltrain::fused {

Convolution::Convolution(const Layer& layer, const NodeContext& context)
    : context_(context),
      kernels_(context.kernels),
      multiplier_(kernels_, context.graph.precision),
      weight_(layer.parameters[0].range),
      bias_(layer.parameters[1].range),
      geometry_(layer.settings_as<ConvGeometry>()),
      filters_(layer.shape[0]) {
  const Layer& input = context.graph.layers[layer.inputs[0]];
  bytes_ = input.is_input() && input.input_spec().bytes_at ? &input.input_spec() : nullptr;
  channels_ = input.shape[0];
  height_ = input.shape[1];
  width_ = input.shape[2];
  padded_height_ = height_ + 2 * geometry_.padding;
  padded_width_ = width_ + 2 * geometry_.padding;

  const auto add = [](auto& offsets, std::size_t at) {
    offsets.push_back(static_cast<std::int32_t>(at));
  };
  for (std::size_t y = 0; y < layer.shape[1]; ++y) {
    for (std::size_t x = 0; x < layer.shape[2]; ++x) {
      const std::size_t corner = (y * padded_width_ + x) * geometry_.stride;
      add(position_offsets_, corner);
      for (std::size_t line = 0; line < geometry_.kernel; ++line)
        add(line_offsets_, (corner + line * padded_width_) * channels_);
    }
  }
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    for (std::size_t i = 0; i < window_size(); ++i) {
      add(patch_offsets_,
          channel * padded_pixels() + i / geometry_.kernel * padded_width_ + i % geometry_.kernel);
    }
  }
}

// In bfloat16, neighbouring channels are paired. The paired image has half as many channels, so it
// uses only the first part of `patch_offsets_`.
void Convolution::forward(ConstMatrix input, std::span<float> preactivations) {
  const ConstMatrix weights = forward_weights();
  const ConstMatrix image = multiplier_.pair_rows(
      {padded_images(input).data, channels_, padded_pixels()}, context_.left_factor);
  const Matrix outputs = outputs_.reshape(positions(), filters_);
  multiplier_->multiply_indexed(
      {image.data, position_offsets_, std::span(patch_offsets_).first(weights.rows)}, weights,
      {bias_.of(context_.parameters.values).data(), 1, filters_}, outputs);
  kernels_.transpose(outputs, {preactivations.data(), filters_, positions()});
}

// The patches' gradients overlap in the image. With channels last, a line of a patch is contiguous
// there, so it is added as whole vectors.
std::span<const float> Convolution::image_gradient(std::span<const float> output_gradient) {
  const ConstMatrix weights = backward_weights();
  const Matrix patches = patches_.reshape(positions(), patch_size());
  multiplier_->multiply_transposed(
      multiplier_.pair_rows({output_gradient.data(), filters_, positions()}, context_.left_factor),
      weights, patches);
  const Matrix pixels = channels_last_.reshape(padded_pixels(), channels_);
  std::ranges::fill(pixels.flat(), 0.0F);
  kernels_.scatter_add({patches.data, line_offsets_.size(), geometry_.kernel * channels_},
                       line_offsets_.data(), pixels.data);

  const ConstMatrix padded = transpose(kernels_, pixels, context_.left_factor);
  if (geometry_.padding == 0) return padded.flat();
  const Matrix image = decoded_.reshape(1, channels_ * height_ * width_);
  for_each_line([&](std::size_t at, std::size_t padded_at) {
    std::copy_n(padded.data + padded_at, width_, image.data + at);
  });
  return image.flat();
}

// The sum runs over images and positions. In bfloat16, two images are paired pixel by pixel.
void Convolution::write_parameter_gradient(ConstMatrix inputs, ConstMatrix output_gradient,
                                           std::span<float> gradients) {
  const Matrix weight_gradient = patches_.reshape(patch_size(), filters_);
  const Matrix sums = sums_.reshape(filters_, positions());
  std::ranges::fill(weight_gradient.flat(), 0.0F);
  std::ranges::fill(sums.flat(), 0.0F);
  for (std::size_t first = 0, count = 0; first < inputs.rows; first += count) {
    count = std::min(multiplier_.numbers_per_element(), inputs.rows - first);
    for (std::size_t row = first; row < first + count; ++row)
      kernels_.add_scaled(1, output_gradient.row(row).data(), sums.flat());
    const ConstMatrix planes =
        multiplier_.pair_rows(output_gradient.slice(first, count), context_.right_factor);
    const ConstMatrix image =
        multiplier_.pair_rows(padded_images(inputs.slice(first, count)), context_.left_factor);
    multiplier_->multiply_indexed(
        {image.data, patch_offsets_, position_offsets_},
        transpose(kernels_, {planes.data, filters_, positions()}, outputs_), weight_gradient,
        weight_gradient);
  }
  kernels_.transpose(weight_gradient, {weight_.of(gradients).data(), filters_, patch_size()});
  for (std::size_t filter = 0; filter < filters_; ++filter)
    bias_.of(gradients)[filter] = std::reduce(sums.row(filter).begin(), sums.row(filter).end());
}

double Convolution::workspace(const Layer& layer) {
  const auto filters = static_cast<double>(layer.shape[0]);
  const double positions = static_cast<double>(layer.width()) / filters;
  const double patch_size = static_cast<double>(layer.parameters[0].range.size) / filters;
  return positions * (patch_size + 2 * filters);
}

ConstMatrix Convolution::padded_images(ConstMatrix inputs) {
  if (bytes_ != nullptr) {
    const Matrix images = decoded_.reshape(inputs.rows, channels_ * height_ * width_);
    for (std::size_t row = 0; row < inputs.rows; ++row) {
      decode_image(bytes_in(inputs.row(row).subspan(*bytes_->bytes_at)), height_ * width_,
                   bytes_->interleaved, images.row(row));
    }
    inputs = images;
  }
  if (geometry_.padding == 0) return inputs;
  // Nothing else writes to `padded_`, so its borders stay 0.
  const Matrix padded = padded_.reshape(inputs.rows, channels_ * padded_pixels());
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    for_each_line([&](std::size_t at, std::size_t padded_at) {
      copy_row(inputs.row(row).subspan(at, width_), &padded.row(row)[padded_at]);
    });
  }
  return padded;
}

template <class Visit>
void Convolution::for_each_line(Visit visit) const {
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    for (std::size_t y = 0; y < height_; ++y) {
      visit((channel * height_ + y) * width_,
            (channel * padded_height_ + y + geometry_.padding) * padded_width_ + geometry_.padding);
    }
  }
}

/// [channels × window, filters].
ConstMatrix Convolution::forward_weights() {
  return forward_weights_.get(context_.parameters, weight_, [this](MatrixBuffer& buffer) {
    const ConstMatrix plain = transpose(kernels_, weights(), context_.left_factor);
    const ConstMatrix paired = multiplier_.pair_rows(
        {plain.data, channels_, window_size() * filters_}, context_.right_factor);
    std::ranges::copy(paired.flat(), buffer.reshape(paired.rows * window_size(), filters_).data);
    return buffer.view();
  });
}

/// [filters, window × channels].
ConstMatrix Convolution::backward_weights() {
  return backward_weights_.get(context_.parameters, weight_, [this](MatrixBuffer& buffer) {
    const ConstMatrix paired = multiplier_.pair_rows(weights(), context_.right_factor);
    const Matrix reordered = buffer.reshape(paired.rows, patch_size());
    for (std::size_t row = 0; row < paired.rows; ++row) {
      kernels_.transpose({paired.row(row).data(), channels_, window_size()},
                         {reordered.row(row).data(), window_size(), channels_});
    }
    return reordered;
  });
}

}  // namespace rltrain::fused
