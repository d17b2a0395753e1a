// Multi-head self-attention within one set, and its gradient. Part of kernels.cpp.
//
// Scores have a row for each key and a lane for each query, so a softmax needs no sum across lanes.

namespace rltrain::simd::HWY_NAMESPACE {

/// Some of a wider matrix's columns.
template <class T>
struct Columns {
  T* data;
  std::size_t stride;
};

struct SmallShape {
  std::size_t rows, depth, columns;
};

/// c = factor × a · b, for one head's matrices, which are too narrow for the GEMM's tiles.
HWY_NOINLINE inline void small_product(SmallShape shape, float factor, Strided a,
                                       Columns<const float> b, Columns<float> c) {
  constexpr std::size_t height = 8;
  for_each_vector(shape.columns, [&](std::size_t at, auto io) INLINE_LAMBDA {
    for (std::size_t row = 0; row < shape.rows; row += height) {
      // Rows past the last repeat it.
      const auto row_at = [&](std::size_t r) { return std::min(row + r, shape.rows - 1); };
      Vector sums[height];
      const float* a_rows[height];
#pragma GCC unroll 8
      for (std::size_t r = 0; r < height; ++r) {
        sums[r] = splat(0);
        a_rows[r] = a.row(row_at(r));
      }
      for (std::size_t k = 0; k < shape.depth; ++k) {
        const Vector b_row = io.load(b.data + k * b.stride + at);
#pragma GCC unroll 8
        for (std::size_t r = 0; r < height; ++r)
          sums[r] = hn::MulAdd(splat(a_rows[r][a.offset(k)]), b_row, sums[r]);
      }
#pragma GCC unroll 8
      for (std::size_t r = 0; r < height; ++r)
        io.store(splat(factor) * sums[r], c.data + row_at(r) * c.stride + at);
    }
  });
}

/// Replaces each column of scores with its softmax. A column whose keys are all hidden gets zeros.
HWY_INLINE void softmax_over_keys(Matrix scores, const float* offsets) {
  for_each_vector(scores.columns, [&](std::size_t first, auto io) INLINE_LAMBDA {
    const Vector hidden = splat(-INFINITY);
    const auto score_at = [&](std::size_t at) INLINE_LAMBDA {
      const Vector score = io.load(scores.data + at);
      return offsets != nullptr ? score + io.load(offsets + at) : score;
    };
    Vector largest = hidden, total = splat(0);
    for (std::size_t at = first; at < scores.size(); at += scores.columns)
      largest = hn::Max(largest, score_at(at));
    for (std::size_t at = first; at < scores.size(); at += scores.columns) {
      const Vector score = score_at(at);
      const Vector weight = hn::IfThenZeroElse(score == hidden, exp(score - largest));
      io.store(weight, scores.data + at);
      total = total + weight;
    }
    const Vector share = splat(1) / hn::Max(total, splat(1));
    for (std::size_t at = first; at < scores.size(); at += scores.columns)
      io.store(share * io.load(scores.data + at), scores.data + at);
  });
}

/// Overwrites the weights' gradient g with the scores': p (g - Σ p g).
HWY_INLINE void softmax_over_keys_gradient(ConstMatrix weights, float* gradient) {
  for_each_vector(weights.columns, [&](std::size_t first, auto io) INLINE_LAMBDA {
    Vector mean = splat(0);
    for (std::size_t at = first; at < weights.size(); at += weights.columns)
      mean = hn::MulAdd(io.load(weights.data + at), io.load(gradient + at), mean);
    for (std::size_t at = first; at < weights.size(); at += weights.columns)
      io.store(io.load(weights.data + at) * (io.load(gradient + at) - mean), gradient + at);
  });
}

inline void self_attention(const SelfAttention& set, ConstMatrix offsets, Matrix outputs) {
  const std::size_t n = outputs.rows, width = outputs.columns, heads = set.weights.rows / n;
  const std::size_t depth = width / heads, stride = 3 * width;
  const float scale = 1 / std::sqrt(static_cast<float>(depth));
  transpose(set.projections, set.scratch);
  for (std::size_t head = 0; head < heads; ++head) {
    const float* key = set.projections.data + width + head * depth;
    const Matrix weights = set.weights.slice(head * n, n);
    small_product({n, depth, n}, scale, {key, stride, 1}, {set.scratch.row(head * depth).data(), n},
                  {weights.data, n});
    softmax_over_keys(weights,
                      offsets.rows == 0 ? nullptr : offsets.row(head * n % offsets.rows).data());
    small_product({n, n, depth}, 1, {weights.data, 1, n}, {key + width, stride},
                  {outputs.data + head * depth, width});
  }
}

inline void self_attention_gradient(const SelfAttention& set, ConstMatrix output_gradient,
                                    Matrix score_gradient, Matrix projection_gradient) {
  const std::size_t n = output_gradient.rows, width = output_gradient.columns;
  const std::size_t heads = set.weights.rows / n, depth = width / heads, stride = 3 * width;
  const float scale = 1 / std::sqrt(static_cast<float>(depth));
  transpose(output_gradient, set.scratch.slice(0, width));
  for (std::size_t head = 0; head < heads; ++head) {
    const std::size_t query = head * depth, key = query + width, value = key + width;
    const float* from = set.projections.data;
    float* to = projection_gradient.data;
    const ConstMatrix weights = set.weights.slice(head * n, n);
    float* scores = score_gradient.row(head * n).data();
    small_product({n, n, depth}, 1, {weights.data, n, 1}, {output_gradient.data + query, width},
                  {to + value, stride});
    small_product({n, depth, n}, 1, {from + value, stride, 1}, {set.scratch.row(query).data(), n},
                  {scores, n});
    softmax_over_keys_gradient(weights, scores);
    small_product({n, n, depth}, scale, {scores, 1, n}, {from + key, stride}, {to + query, stride});
    small_product({n, n, depth}, scale, {scores, n, 1}, {from + query, stride}, {to + key, stride});
  }
}

}  // namespace rltrain::simd::HWY_NAMESPACE
