// The normalisations within a row, and their gradients. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

HWY_INLINE float mean_of(std::span<const float> x) {
  Vector sum = splat(0);
  for_each_vector(x.size(),
                  [&](std::size_t at, auto io) HWY_ATTR { sum = sum + io.load(x.data() + at); });
  return sum_lanes(sum) / static_cast<float>(x.size());
}

inline void layer_norm(const LayerNormBuffers& norm, ConstMatrix inputs, const float* bias,
                       float epsilon, Matrix outputs) {
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    const std::span<float> normalized = norm.normalized.row(row);
    const Vector mean = splat(mean_of(inputs.row(row)));
    for_each_vector(normalized.size(), [&](std::size_t at, auto io) HWY_ATTR {
      io.store(io.load(&inputs.row(row)[at]) - mean, &normalized[at]);
    });
    const float variance =
        dot(normalized, normalized.data()) / static_cast<float>(normalized.size());
    const Vector scale = splat(norm.scales[row] = 1 / std::sqrt(variance + epsilon));
    for_each_vector(normalized.size(), [&](std::size_t at, auto io) HWY_ATTR {
      const Vector x = io.load(&normalized[at]) * scale;
      io.store(x, &normalized[at]);
      io.store(hn::MulAdd(x, io.load(norm.weight + at), io.load(bias + at)), &outputs.row(row)[at]);
    });
  }
}

// With g = weight × the output's gradient and x the normalised values, the input's gradient is
//     scale × (g - mean(g) - x mean(g x)).
inline void layer_norm_gradient(const LayerNormBuffers& norm, ConstMatrix output_gradient,
                                Matrix input_gradient) {
  for (std::size_t row = 0; row < output_gradient.rows; ++row) {
    const std::span<float> g = input_gradient.row(row);
    const float* x = norm.normalized.row(row).data();
    multiply_each(output_gradient.row(row).data(), norm.weight, g);
    const Vector mean = splat(mean_of(g));
    const Vector mean_gx = splat(dot(g, x) / static_cast<float>(g.size()));
    for_each_vector(g.size(), [&](std::size_t at, auto io) HWY_ATTR {
      io.store(
          splat(norm.scales[row]) * hn::NegMulAdd(io.load(x + at), mean_gx, io.load(&g[at]) - mean),
          &g[at]);
    });
  }
}

inline void l1_norm(ConstMatrix inputs, float epsilon, float* scales, Matrix outputs) {
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    const float* x = inputs.row(row).data();
    Vector sum = splat(0);
    for_each_vector(inputs.columns, [&](std::size_t at, auto io)
                                        HWY_ATTR { sum = sum + hn::Abs(io.load(x + at)); });
    scales[row] = 1 / (sum_lanes(sum) / static_cast<float>(inputs.columns) + epsilon);
    scale(scales[row], x, outputs.row(row));
  }
}

// With g the gradient of the outputs y, the inputs' gradient is scale × (g - sign(y) mean(g y)).
inline void l1_norm_gradient(ConstMatrix outputs, const float* scales, Matrix gradient) {
  for (std::size_t row = 0; row < gradient.rows; ++row) {
    const std::span<float> g = gradient.row(row);
    const float* y = outputs.row(row).data();
    const Vector mean_gy = splat(dot(g, y) / static_cast<float>(g.size()));
    for_each_vector(g.size(), [&](std::size_t at, auto io) HWY_ATTR {
      const Vector output = io.load(y + at);
      const Vector term = hn::IfThenElseZero(output > splat(0), mean_gy) -
                          hn::IfThenElseZero(output < splat(0), mean_gy);
      io.store(splat(scales[row]) * (io.load(&g[at]) - term), &g[at]);
    });
  }
}

}  // namespace rltrain::simd::HWY_NAMESPACE
