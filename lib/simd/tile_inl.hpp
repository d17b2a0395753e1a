// The GEMM micro-kernel. Part of kernels.cpp.
//
// A tile is a few rows by a few vectors of the result. It stays in registers, while rows of B
// stream past and elements of A are broadcast. A is read through two strides or two tables of
// offsets, so neither its transpose nor an image's patches need a copy.

namespace rltrain::simd::HWY_NAMESPACE {

/// The accumulators, one row of B and one element of A must fit in the 32 or 16 vector registers.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr std::size_t tile_columns = tile_vectors * lanes;

/// A tile of few rows is wider. Each accumulator waits for its previous FMA, so it takes eight to
/// keep the core busy. A single row gets as many accumulators as a full tile: it is bound by
/// reading B, which the caches deliver fastest in long stretches.
constexpr std::size_t tile_vectors_for(std::size_t rows) {
  return rows == 1 ? tile_rows * tile_vectors : std::max(tile_vectors, 8 / rows);
}

struct Float32 {
  static HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
    return hn::MulAdd(a, b, sum);
  }
};

/// The two ways to read A: its element (i, k) is row(i)[offset(k)].
struct Strided {
  const float* data;
  std::size_t row_stride, depth_stride;

  const float* row(std::size_t i) const { return data + i * row_stride; }
  std::size_t offset(std::size_t k) const { return k * depth_stride; }
  void skip(std::size_t depth) { data += offset(depth); }
};

struct Indexed {
  const float* data;
  const std::int32_t *rows, *depths;

  const float* row(std::size_t i) const { return data + rows[i]; }
  std::size_t offset(std::size_t k) const { return depths[k]; }
  void skip(std::size_t depth) { depths += depth; }
};

/// c[i, j] = initial[i, j] + Σ_k a[i, k] b[k, j]. B and C have `columns` columns, and C may
/// be part of a wider matrix.
template <class Arithmetic, class A = Strided>
struct Product : Arithmetic {
  A a;
  const float* b;
  float* c;
  const float* initial;  // Null for zeros.
  std::size_t initial_stride;
  std::size_t depth;
  std::size_t columns;
  std::size_t c_stride = columns;
  /// The tile applies ReLU or its derivative itself, to save a second pass over C. The derivative
  /// zeroes C wherever `relu_outputs`, of the same shape, is not positive.
  bool applies_relu = false;
  const float* relu_outputs = nullptr;
};

/// `last` loads and stores the tile's last vector of each row, which may be partial.
template <std::size_t Rows, std::size_t Vectors, class Product, class Last>
HWY_INLINE void tile(const Product& p, std::size_t row, std::size_t column, Last last) {
  const auto load = [last](const float* from, std::size_t v) HWY_ATTR {
    return v + 1 == Vectors ? last.load(from + v * lanes) : Whole{}.load(from + v * lanes);
  };
  Vector sums[Rows][Vectors];
  const float* a_rows[Rows];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    a_rows[r] = p.a.row(row + r);
#pragma GCC unroll 24
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[r][v] =
          p.initial ? load(p.initial + (row + r) * p.initial_stride + column, v) : splat(0);
    }
  }
  for (std::size_t k = 0; k < p.depth; ++k) {
    Vector b[Vectors];
#pragma GCC unroll 24
    for (std::size_t v = 0; v < Vectors; ++v) b[v] = load(p.b + k * p.columns + column, v);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const Vector a = splat(a_rows[r][p.a.offset(k)]);
#pragma GCC unroll 24
      for (std::size_t v = 0; v < Vectors; ++v)
        sums[r][v] = Product::multiply_add(a, b[v], sums[r][v]);
    }
  }
  const auto store = [&](auto epilogue) HWY_ATTR {
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const std::size_t at = (row + r) * p.c_stride + column;
#pragma GCC unroll 24
      for (std::size_t v = 0; v + 1 < Vectors; ++v)
        Whole{}.store(epilogue(sums[r][v], at, v), p.c + at + v * lanes);
      last.store(epilogue(sums[r][Vectors - 1], at, Vectors - 1), p.c + at + (Vectors - 1) * lanes);
    }
  };
  if (p.applies_relu) {
    store([](Vector sum, auto, auto) HWY_ATTR { return value_of<Activation::relu>(sum); });
  } else if (p.relu_outputs) {
    store([&](Vector sum, std::size_t at, std::size_t v) HWY_ATTR {
      return hn::IfThenElseZero(load(p.relu_outputs + at, v) > splat(0), sum);
    });
  } else {
    store([](Vector sum, auto, auto) HWY_ATTR { return sum; });
  }
}

/// The tiles of `rows`, one below the other. With a short depth, a call for each would cost as much
/// as its arithmetic.
template <std::size_t Rows, std::size_t Vectors, class Product, class Last>
HWY_NOINLINE void tiles(const Product& product, Range rows, std::size_t column, Last last) {
  const Product p = product;
  for (std::size_t row = rows.offset; row < rows.end(); row += Rows)
    tile<Rows, Vectors>(p, row, column, last);
}

/// The narrowest tile that reaches from `column` to the right edge.
template <std::size_t Rows, std::size_t Vectors = tile_vectors_for(Rows), class Product>
HWY_INLINE void edge_tile(const Product& product, Range rows, std::size_t column) {
  const std::size_t left = product.columns - column;
  if constexpr (Vectors > 1) {
    if (left <= (Vectors - 1) * lanes) return edge_tile<Rows, Vectors - 1>(product, rows, column);
  }
  tiles<Rows, Vectors>(product, rows, column, Partial{left - (Vectors - 1) * lanes});
}

/// Computes `rows` whole rows of the result. `rows` is less than `Rows`, or a multiple of it.
template <std::size_t Rows = tile_rows, class Product>
HWY_INLINE void panel(const Product& product, std::size_t row, std::size_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return panel<Rows - 1>(product, row, rows);
  }
  constexpr std::size_t vectors = tile_vectors_for(Rows), width = vectors * lanes;
  std::size_t column = 0;
  for (; column + width <= product.columns; column += width)
    tiles<Rows, vectors>(product, {row, rows}, column, Whole{});
  if (column < product.columns) edge_tile<Rows>(product, {row, rows}, column);
}

}  // namespace rltrain::simd::HWY_NAMESPACE
