// Matrix products in bfloat16, on AVX512-BF16. Part of kernels.cpp.
//
// Its two instructions are written as assembly, so that the tiles need no target of their own.

namespace rltrain::simd::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

struct Bf16Pairs {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

/// The 16 numbers of `low` and then those of `high`, as bfloat16.
HWY_INLINE Vector round_to_bf16(Vector low, Vector high) {
  Vector result;
  asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(result.raw) : "v"(high.raw), "v"(low.raw));
  return result;
}

inline void pair_columns(ConstMatrix from, Matrix pairs) {
  if (from.columns % 2 == 0) {
    from = {from.data, 1, from.size()};
    pairs = {pairs.data, 1, pairs.size()};
  }
  for (std::size_t row = 0; row < from.rows; ++row) {
    const float* source = from.row(row).data();
    float* target = pairs.row(row).data();
    std::size_t left = from.columns;
    for (; left >= 2 * lanes; left -= 2 * lanes, source += 2 * lanes, target += lanes)
      Whole{}.store(round_to_bf16(Whole{}.load(source), Whole{}.load(source + lanes)), target);
    if (left == 0) continue;
    const Vector high = left > lanes ? Partial{left - lanes}.load(source + lanes) : splat(0);
    Partial{(left + 1) / 2}.store(round_to_bf16(Partial{std::min(left, lanes)}.load(source), high),
                                  target);
  }
}

inline void pair_rows(ConstMatrix from, Matrix pairs) {
  // Pair i is made of the numbers i and 16 + i.
  const hn::RebindToSigned<decltype(tag)> integers;
  const __m512i interleaved =
      (hn::Iota(integers, 0) * hn::Set(integers, 0x10001) + hn::Set(integers, 16 << 16)).raw;
  for (std::size_t row = 0; row < pairs.rows; ++row) {
    const float* const even = from.row(2 * row).data();
    const float* const odd = 2 * row + 1 < from.rows ? even + from.columns : nullptr;
    float* const target = pairs.row(row).data();
    for_each_vector(from.columns, [=](std::size_t at, auto io) HWY_ATTR {
      const Vector halves = round_to_bf16(io.load(even + at), odd ? io.load(odd + at) : splat(0));
      const __m512i paired = _mm512_permutexvar_epi16(interleaved, _mm512_castps_si512(halves.raw));
      io.store(Vector{_mm512_castsi512_ps(paired)}, target + at);
    });
  }
}

inline std::optional<Bf16Kernels> bf16_kernels() {
  if (!__builtin_cpu_supports("avx512bf16")) return std::nullopt;
  return Bf16Kernels{products<Bf16Pairs>, pair_columns, pair_rows};
}

#else

inline std::optional<Bf16Kernels> bf16_kernels() { return std::nullopt; }

#endif

}  // namespace rltrain::simd::HWY_NAMESPACE
