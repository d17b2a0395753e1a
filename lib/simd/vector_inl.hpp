// Vectors of floats, loops over them, and the simplest kernels. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);
using Vector = hn::Vec<decltype(tag)>;

HWY_INLINE Vector splat(float x) { return hn::Set(tag, x); }
HWY_INLINE float sum_lanes(Vector v) { return hn::GetLane(hn::SumOfLanes(tag, v)); }

/// Loads and stores whole vectors.
struct Whole {
  HWY_INLINE Vector load(const float* from) const { return hn::LoadU(tag, from); }
  HWY_INLINE void store(Vector v, float* to) const { hn::StoreU(v, tag, to); }
};

/// Stores fewer lanes than `v` has: half of them, a quarter and so on, by the bits of `count`.
template <class Tag>
HWY_INLINE void store_by_halves(Tag, hn::Vec<Tag> v, float* to, std::size_t count) {
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    constexpr hn::Half<Tag> half;
    auto rest = hn::LowerHalf(half, v);
    if ((count & hn::MaxLanes(half)) != 0) {
      hn::StoreU(rest, half, to);
      to += hn::MaxLanes(half);
      rest = UpperHalf(half, v);  // Unqualified, since the scalar target has none.
    }
    store_by_halves(half, rest, to, count);
  }
}

/// Loads and stores the first `count` lanes, and touches no memory beyond them. Other lanes load 0.
struct Partial {
  std::size_t count;

  HWY_INLINE void store(Vector v, float* to) const {
    // Only AVX-512 has a masked store that is fast on every CPU.
    if (HWY_TARGET == HWY_AVX3) return hn::BlendedStore(v, hn::FirstN(tag, count), tag, to);
    if (count == lanes) return hn::StoreU(v, tag, to);
    store_by_halves(tag, v, to, count);
  }

#if HWY_MAJOR > 1 || HWY_MINOR >= 1
  HWY_INLINE Vector load(const float* from) const { return hn::LoadN(tag, from, count); }
#elif !HWY_MEM_OPS_MIGHT_FAULT
  HWY_INLINE Vector load(const float* from) const {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
  }
#else
  // Reading back a copy stalls the core, and a tile's last vector is often whole.
  HWY_INLINE Vector load(const float* from) const {
    if (count == lanes) return hn::LoadU(tag, from);
    float padded[lanes] = {};
    hn::SafeCopyN(count, tag, from, padded);
    return hn::LoadU(tag, padded);
  }
#endif
};

/// Calls body(offset, Whole or Partial) to cover `size` elements.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t size, Body body) {
  std::size_t at = 0;
  for (; at + lanes <= size; at += lanes) body(at, Whole{});
  if (at < size) body(at, Partial{size - at});
}

HWY_INLINE float dot(std::span<const float> x, const float* y) {
  // Four sums keep the multipliers busy.
  Vector sums[4] = {splat(0), splat(0), splat(0), splat(0)};
  std::size_t done = 0;
  for (; done + 4 * lanes <= x.size(); done += 4 * lanes) {
    for (std::size_t i = 0; i < 4; ++i) {
      const std::size_t at = done + i * lanes;
      sums[i] = hn::MulAdd(Whole{}.load(x.data() + at), Whole{}.load(y + at), sums[i]);
    }
  }
  Vector sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for_each_vector(x.size() - done, [&](std::size_t at, auto io) HWY_ATTR {
    sum = hn::MulAdd(io.load(x.data() + done + at), io.load(y + done + at), sum);
  });
  return sum_lanes(sum);
}

inline void scale(float factor, const float* x, std::span<float> y) {
  for_each_vector(y.size(), [=](std::size_t at, auto io) HWY_ATTR {
    io.store(splat(factor) * io.load(x + at), y.data() + at);
  });
}

inline void multiply_each(const float* x, const float* y, std::span<float> result) {
  for_each_vector(result.size(), [=](std::size_t at, auto io) HWY_ATTR {
    io.store(io.load(x + at) * io.load(y + at), result.data() + at);
  });
}

inline void polyak_update(float tau, const float* x, std::span<float> y) {
  for_each_vector(y.size(), [=](std::size_t at, auto io) HWY_ATTR {
    io.store(hn::MulAdd(splat(tau), io.load(x + at), splat(1 - tau) * io.load(y.data() + at)),
             y.data() + at);
  });
}

inline void add_scaled(float factor, const float* x, std::span<float> y) {
  for_each_vector(y.size(), [=](std::size_t at, auto io) HWY_ATTR {
    io.store(hn::MulAdd(splat(factor), io.load(x + at), io.load(y.data() + at)), y.data() + at);
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
