// The normalisations within a column, which read their matrices row by row. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Calls body(column, element, io) for each vector of each row.
template <class Body>
HWY_INLINE void for_each_row_vector(ConstMatrix matrix, Body body) {
  for (std::size_t first = 0; first < matrix.size(); first += matrix.columns) {
    for_each_vector(matrix.columns,
                    [&](std::size_t at, auto io) INLINE_LAMBDA { body(at, first + at, io); });
  }
}

inline void normalize_columns(Matrix matrix, float least_length) {
  constexpr std::size_t widest = 256;
  for (std::size_t first = 0; first < matrix.columns; first += widest) {
    const std::size_t width = std::min(widest, matrix.columns - first);
    float scales[widest] = {};
    const auto for_each_element = [&](auto body) INLINE_LAMBDA {
      for (std::size_t row = 0; row < matrix.rows; ++row) {
        float* const x = matrix.row(row).data() + first;
        for_each_vector(
            width, [&](std::size_t at, auto io) INLINE_LAMBDA { body(x + at, scales + at, io); });
      }
    };
    for_each_element([](const float* x, float* sum, auto io) INLINE_LAMBDA {
      io.store(hn::MulAdd(io.load(x), io.load(x), io.load(sum)), sum);
    });
    for_each_vector(width, [&](std::size_t at, auto io) INLINE_LAMBDA {
      io.store(splat(1) / hn::Max(hn::Sqrt(io.load(scales + at)), splat(least_length)),
               scales + at);
    });
    for_each_element([](float* x, const float* factor, auto io)
                         INLINE_LAMBDA { io.store(io.load(x) * io.load(factor), x); });
  }
}

inline void column_moments(ConstMatrix x, float* mean, float* variance) {
  const float share = 1 / static_cast<float>(x.rows);
  sum_rows(x, {mean, x.columns});
  scale(share, mean, {mean, x.columns});
  std::fill_n(variance, x.columns, 0.0F);
  for_each_row_vector(x, [=](std::size_t column, std::size_t at, auto io) INLINE_LAMBDA {
    const Vector deviation = io.load(x.data + at) - io.load(mean + column);
    io.store(hn::MulAdd(deviation, deviation, io.load(variance + column)), variance + column);
  });
  scale(share, variance, {variance, x.columns});
}

/// 1 / sqrt(variance + epsilon)
template <class Io>
HWY_INLINE Vector inverse_deviation(const BatchNorm& norm, std::size_t column, Io io) {
  return splat(1) / hn::Sqrt(io.load(norm.variance + column) + splat(norm.epsilon));
}

inline void batch_norm(const BatchNorm& norm, ConstMatrix x, const float* bias, Matrix y) {
  float* const gain = norm.scratch.data;
  const float* const mean = norm.mean;
  for_each_vector(x.columns, [&](std::size_t at, auto io) INLINE_LAMBDA {
    io.store(io.load(norm.weight + at) * inverse_deviation(norm, at, io), gain + at);
  });
  for_each_row_vector(x, [=](std::size_t column, std::size_t at, auto io) INLINE_LAMBDA {
    const Vector deviation = io.load(x.data + at) - io.load(mean + column);
    io.store(hn::MulAdd(deviation, io.load(gain + column), io.load(bias + column)), y.data + at);
  });
}

// With g the output's gradient, z the normalised input and s the inverse deviation, the input's
// gradient is  weight × s × (g - mean(g) - z mean(g z)).  Fixed statistics leave only the first
// term.
inline void batch_norm_gradient(const BatchNorm& norm, ConstMatrix x, bool uses_batch, Matrix g,
                                float* weight_gradient, float* bias_gradient) {
  const float* const mean = norm.mean;
  float* const gain = norm.scratch.row(0).data();
  float* const offset = norm.scratch.row(1).data();
  float* const slope = norm.scratch.row(2).data();
  sum_rows(g, {bias_gradient, x.columns});
  std::fill_n(weight_gradient, x.columns, 0.0F);
  for_each_row_vector(x, [=](std::size_t column, std::size_t at, auto io) INLINE_LAMBDA {
    const Vector deviation = io.load(x.data + at) - io.load(mean + column);
    io.store(hn::MulAdd(deviation, io.load(g.data + at), io.load(weight_gradient + column)),
             weight_gradient + column);
  });
  const float share = uses_batch ? 1 / static_cast<float>(x.rows) : 0;
  for_each_vector(x.columns, [&](std::size_t at, auto io) INLINE_LAMBDA {
    const Vector s = inverse_deviation(norm, at, io), sum = s * io.load(weight_gradient + at);
    io.store(sum, weight_gradient + at);
    io.store(s * io.load(norm.weight + at), gain + at);
    io.store(splat(share) * io.load(bias_gradient + at), offset + at);
    io.store(splat(share) * s * sum, slope + at);
  });
  for_each_row_vector(x, [=](std::size_t column, std::size_t at, auto io) INLINE_LAMBDA {
    const Vector deviation = io.load(x.data + at) - io.load(mean + column);
    const Vector centred = io.load(g.data + at) - io.load(offset + column);
    io.store(io.load(gain + column) * hn::NegMulAdd(deviation, io.load(slope + column), centred),
             g.data + at);
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
