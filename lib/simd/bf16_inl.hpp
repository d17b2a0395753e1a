// Matrix products in bfloat16, on AVX512-BF16 or emulated. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

/// The two instructions are inline assembly, so that the tiles need no separate compiler target.
struct Bf16Instructions {
  /// Adds to each lane of `sum` the dot product of a pair in `a` and a pair in `b`.
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }

  /// Converts to bfloat16: the lanes of `low`, followed by the lanes of `high`.
  static HWY_INLINE Vector concatenate(Vector low, Vector high) {
    Vector result;
    asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(result.raw) : "v"(high.raw), "v"(low.raw));
    return result;
  }

  /// In each lane, the pair of that lane's numbers in `first` and `second`, as bfloat16.
  static HWY_INLINE Vector interleave(Vector first, Vector second) {
    // Pair i is made of the numbers i and 16 + i.
    const hn::RebindToSigned<decltype(tag)> integers;
    const auto order =
        hn::Iota(integers, 0) * hn::Set(integers, 0x10001) + hn::Set(integers, 16 << 16);
    const __m512i halves = _mm512_castps_si512(concatenate(first, second).raw);
    return {_mm512_castsi512_ps(_mm512_permutexvar_epi16(order.raw, halves))};
  }
};

#endif

#if HWY_TARGET != HWY_SCALAR

/// Emulates Bf16Instructions on any CPU with vectors. It is slower, and gives the same results for
/// normal numbers.
struct Bf16Emulation {
  static constexpr hn::RebindToUnsigned<decltype(tag)> bits{};

  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    const auto first = [](Vector pair) HWY_ATTR {
      return hn::BitCast(tag, hn::ShiftLeft<16>(hn::BitCast(bits, pair)));
    };
    const Vector second = hn::BitCast(tag, hn::Set(bits, 0xFFFF0000));
    return hn::MulAdd(first(a), first(b), hn::MulAdd(a & second, b & second, sum));
  }

  static HWY_INLINE Vector concatenate(Vector low, Vector high) {
    return interleave(hn::ConcatEven(tag, high, low), hn::ConcatOdd(tag, high, low));
  }

  static HWY_INLINE Vector interleave(Vector first, Vector second) {
    // Rounds to nearest, ties to even, into the lower half of each lane.
    const auto round = [](Vector numbers) HWY_ATTR {
      const auto x = hn::BitCast(bits, numbers);
      const auto is_odd = hn::ShiftRight<16>(x) & hn::Set(bits, 1);
      return hn::ShiftRight<16>(x + hn::Set(bits, 0x7FFF) + is_odd);
    };
    return hn::BitCast(tag, round(first) | hn::ShiftLeft<16>(round(second)));
  }
};

#endif

template <class Bf16>
void pair_columns(ConstMatrix from, Matrix pairs) {
  if (from.columns % 2 == 0) {
    from = {from.data, 1, from.size()};
    pairs = {pairs.data, 1, pairs.size()};
  }
  for (std::size_t row = 0; row < from.rows; ++row) {
    const float* source = from.row(row).data();
    float* target = pairs.row(row).data();
    std::size_t left = from.columns;
    for (; left >= 2 * lanes; left -= 2 * lanes, source += 2 * lanes, target += lanes)
      Whole{}.store(Bf16::concatenate(Whole{}.load(source), Whole{}.load(source + lanes)), target);
    if (left == 0) continue;
    const Vector high = left > lanes ? Partial{left - lanes}.load(source + lanes) : splat(0);
    Partial{(left + 1) / 2}.store(
        Bf16::concatenate(Partial{std::min(left, lanes)}.load(source), high), target);
  }
}

template <class Bf16>
void pair_rows(ConstMatrix from, Matrix pairs) {
  for (std::size_t row = 0; row < pairs.rows; ++row) {
    const float* const even = from.row(2 * row).data();
    const float* const odd = 2 * row + 1 < from.rows ? even + from.columns : nullptr;
    float* const target = pairs.row(row).data();
    for_each_vector(from.columns, [=](std::size_t at, auto io) HWY_ATTR {
      io.store(Bf16::interleave(io.load(even + at), odd ? io.load(odd + at) : splat(0)),
               target + at);
    });
  }
}

template <class Bf16>
Bf16Kernels bf16_kernels_on() {
  return {products<Bf16>, pair_columns<Bf16>, pair_rows<Bf16>};
}

inline std::optional<Bf16Kernels> bf16_kernels() {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512bf16")) return bf16_kernels_on<Bf16Instructions>();
#endif
#if HWY_TARGET != HWY_SCALAR
  if (std::getenv("RLTRAIN_EMULATE_BF16") != nullptr) return bf16_kernels_on<Bf16Emulation>();
#endif
  return std::nullopt;
}

}  // namespace rltrain::simd::HWY_NAMESPACE
