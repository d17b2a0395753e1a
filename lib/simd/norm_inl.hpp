// Layer normalisation and its gradient. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

HWY_INLINE float mean_of(std::span<const float> x) {
  Vector sum = splat(0);
  for_each_vector(x.size(),
                  [&](std::size_t at, auto io) HWY_ATTR { sum = sum + io.load(x.data() + at); });
  return sum_lanes(sum) / static_cast<float>(x.size());
}

inline void layer_norm(const Normalized& norm, ConstMatrix inputs, const float* bias, float epsilon,
                       Matrix sums) {
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    const std::span<float> standard = norm.standard.row(row);
    const Vector mean = splat(mean_of(inputs.row(row)));
    for_each_vector(standard.size(), [&](std::size_t at, auto io) HWY_ATTR {
      io.store(io.load(&inputs.row(row)[at]) - mean, &standard[at]);
    });
    const float variance = dot(standard, standard.data()) / static_cast<float>(standard.size());
    const Vector scale = splat(norm.scales[row] = 1 / std::sqrt(variance + epsilon));
    for_each_vector(standard.size(), [&](std::size_t at, auto io) HWY_ATTR {
      const Vector x = io.load(&standard[at]) * scale;
      io.store(x, &standard[at]);
      io.store(hn::MulAdd(x, io.load(norm.weight + at), io.load(bias + at)), &sums.row(row)[at]);
    });
  }
}

// With g = weight × the sums' gradient and x the standard values:
//     scale × (g - mean(g) - x mean(g x)).
inline void layer_norm_gradient(const Normalized& norm, ConstMatrix of_sums, Matrix of_inputs) {
  for (std::size_t row = 0; row < of_sums.rows; ++row) {
    const std::span<float> g = of_inputs.row(row);
    const float* x = norm.standard.row(row).data();
    multiply_each(of_sums.row(row).data(), norm.weight, g);
    const Vector mean = splat(mean_of(g));
    const Vector along = splat(dot(g, x) / static_cast<float>(g.size()));
    for_each_vector(g.size(), [&](std::size_t at, auto io) HWY_ATTR {
      io.store(
          splat(norm.scales[row]) * hn::NegMulAdd(io.load(x + at), along, io.load(&g[at]) - mean),
          &g[at]);
    });
  }
}

}  // namespace rltrain::simd::HWY_NAMESPACE
