// GEMMs with so few columns that it is faster to vectorise along the depth. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Lane i of the result is the sum of all lanes of parts[i]. Neighbours are added in pairs, so a
/// sum's rounding depends neither on i nor on `Count`.
template <std::size_t Count>
HWY_INLINE Vector sum_each(Vector (&parts)[Count]) {
#if HWY_TARGET != HWY_SCALAR
  std::size_t left = Count;
#pragma GCC unroll 4
  for (std::size_t round = 1; round < lanes; round *= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < left; i += 2) {
      const Vector low = parts[i], high = parts[std::min(i + 1, left - 1)];
      parts[i / 2] = hn::ConcatEven(tag, high, low) + hn::ConcatOdd(tag, high, low);
    }
    left = (left + 1) / 2;
  }
#endif
  return parts[0];
}

/// Computes the pre-activations from `row` on, `Rows` rows at a time and the rest in smaller
/// blocks.
template <std::size_t Rows>
HWY_INLINE void narrow_rows(const Dense& layer, std::size_t row) {
  const ConstMatrix inputs = layer.inputs;
  for (; row + Rows <= inputs.rows; row += Rows) {
    for (std::size_t out = 0; out < layer.weights.rows; ++out) {
      Vector parts[Rows];
#pragma GCC unroll 8
      for (Vector& part : parts) part = splat(0);
      for_each_vector(inputs.columns, [&](std::size_t at, auto io) HWY_ATTR {
        const Vector weights = io.load(layer.weights.row(out).data() + at);
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r)
          parts[r] = hn::MulAdd(io.load(inputs.row(row + r).data() + at), weights, parts[r]);
      });
      float sums[lanes];
      Whole{}.store(sum_each(parts) + splat(layer.bias ? layer.bias[out] : 0), sums);
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) layer.preactivations.row(row + r)[out] = sums[r];
    }
  }
  if constexpr (Rows > 1) narrow_rows<Rows / 2>(layer, row);
}

inline void narrow_dense(const Dense& layer) {
  check_equal(layer.inputs.columns, layer.weights.columns);
  narrow_rows<std::min<std::size_t>(lanes, 8)>(layer, 0);
  activate(layer.activation, layer.preactivations.data, layer.outputs.flat());
}

}  // namespace rltrain::simd::HWY_NAMESPACE
