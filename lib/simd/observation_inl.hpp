// What tasks and normalisers do to every step. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

constexpr hn::ScalableTag<double> double_tag;
constexpr std::size_t double_lanes = hn::MaxLanes(double_tag);

/// Calls body(offset, load, store) to cover `size` doubles. A partial vector goes through a copy.
template <class Body>
HWY_INLINE void for_each_double_vector(std::size_t size, Body body) {
  std::size_t at = 0;
  for (; at + double_lanes <= size; at += double_lanes) {
    body([=](const double* from) INLINE_LAMBDA { return hn::LoadU(double_tag, from + at); },
         [=](auto v, double* to) INLINE_LAMBDA { hn::StoreU(v, double_tag, to + at); });
  }
  if (at == size) return;
  body(
      [=](const double* from) INLINE_LAMBDA {
        // Inserting lane by lane spares the stall of reading back a copy.
        auto v = hn::Set(double_tag, from[at]);
        for (std::size_t i = 1; at + i < size; ++i)
          v = hn::IfThenElse(hn::FirstN(double_tag, i), v, hn::Set(double_tag, from[at + i]));
        return v;
      },
      [=](auto v, double* to) INLINE_LAMBDA {
        double padded[double_lanes];
        hn::StoreU(v, double_tag, padded);
        for (std::size_t i = 0; at + i < size; ++i) to[at + i] = padded[i];
      });
}

inline void sin_cos(std::span<const double> angles, double* sines, double* cosines) {
  constexpr double turn = 2 * std::numbers::pi;
  for_each_double_vector(angles.size(), [=](auto load, auto store) INLINE_LAMBDA {
    // Highway's functions are accurate only for a few thousand turns.
    const auto angle = load(angles.data());
    const auto turns = hn::Round(angle * hn::Set(double_tag, 1 / turn));
    const auto reduced = hn::NegMulAdd(turns, hn::Set(double_tag, turn), angle);
    store(hn::Sin(double_tag, reduced), sines);
    store(hn::Cos(double_tag, reduced), cosines);
  });
}

inline void standardize(const Standardization& scaling, ConstMatrix from, Matrix to) {
  const auto [means, scales, limit] = scaling;
  for_each_vector(means.size(), [=](std::size_t at, auto io) INLINE_LAMBDA {
    const Vector mean = io.load(means.data() + at), scale = io.load(scales + at);
    for (std::size_t row = 0; row < from.rows; ++row) {
      const Vector scaled = (io.load(from.row(row).data() + at) - mean) * scale;
      io.store(at_most(at_least(scaled, -limit), limit), to.row(row).data() + at);
    }
  });
}

// The compiler vectorises this.
inline void add_deviations(ConstMatrix rows, std::span<const double> mean,
                           double* HWY_RESTRICT sums, double* HWY_RESTRICT squares) {
  for (std::size_t row = 0; row < rows.rows; ++row) {
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const double deviation = rows.row(row)[i] - mean[i];
      sums[i] += deviation;
      squares[i] += deviation * deviation;
    }
  }
}

}  // namespace rltrain::simd::HWY_NAMESPACE
