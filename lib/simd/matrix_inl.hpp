// Matrix products. Part of kernels.cpp.
//
// One tile serves them all: a few rows by a few vectors of the result stay in registers, while
// rows of B stream past and elements of A are broadcast. A is read through two strides, so its
// transpose costs nothing.

namespace rltrain::simd::HWY_NAMESPACE {

/// The sums, one row of B and one element of A must fit in the registers, of which there are 32
/// or 16.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
/// Floats of B that one pass reads, so that they stay in the second-level cache.
constexpr std::size_t block_floats = 1 << 16;

/// c[i, j] = start[i, j] + Σ_k a[i, k] b[k, j]. B and C have `columns` columns.
struct Product {
  const float* a;
  std::size_t a_row_stride;
  std::size_t a_depth_stride;
  const float* b;
  float* c;
  const float* start;  // Null for zeros.
  std::size_t start_stride;
  std::size_t depth;
  std::size_t columns;
};

/// `last` moves the tile's last vector.
template <std::size_t Rows, std::size_t Vectors, class Last>
HWY_NOINLINE void tile(const Product& product, std::size_t row, std::size_t column, Last last) {
  const Product p = product;
  const auto load = [last](const float* from, std::size_t v) HWY_ATTR {
    return v + 1 == Vectors ? last.load(from + v * lanes) : Whole{}.load(from + v * lanes);
  };
  Vector sums[Rows][Vectors];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[r][v] = p.start ? load(p.start + (row + r) * p.start_stride + column, v) : splat(0);
    }
  }
  for (std::size_t k = 0; k < p.depth; ++k) {
    Vector b[Vectors];
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) b[v] = load(p.b + k * p.columns + column, v);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const Vector a = splat(p.a[(row + r) * p.a_row_stride + k * p.a_depth_stride]);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(a, b[v], sums[r][v]);
    }
  }
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    float* const to = p.c + (row + r) * p.columns + column;
#pragma GCC unroll 8
    for (std::size_t v = 0; v + 1 < Vectors; ++v) Whole{}.store(sums[r][v], to + v * lanes);
    last.store(sums[r][Vectors - 1], to + (Vectors - 1) * lanes);
  }
}

/// The narrowest tile that reaches from `column` to the right edge.
template <std::size_t Rows, std::size_t Vectors = tile_vectors>
HWY_INLINE void edge_tile(const Product& product, std::size_t row, std::size_t column) {
  const std::size_t left = product.columns - column;
  if constexpr (Vectors > 1) {
    if (left <= (Vectors - 1) * lanes) return edge_tile<Rows, Vectors - 1>(product, row, column);
  }
  tile<Rows, Vectors>(product, row, column, Partial{left - (Vectors - 1) * lanes});
}

/// `rows` rows of the result, at most `Rows`, from edge to edge.
template <std::size_t Rows = tile_rows>
HWY_INLINE void panel(const Product& product, std::size_t row, std::size_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return panel<Rows - 1>(product, row, rows);
  }
  std::size_t column = 0;
  for (; column + tile_vectors * lanes <= product.columns; column += tile_vectors * lanes) {
    tile<Rows, tile_vectors>(product, row, column, Whole{});
  }
  if (column < product.columns) edge_tile<Rows>(product, row, column);
}

/// Calls finish(row, rows) for each panel as soon as it is complete and still in the nearest cache.
template <class Finish>
void run_product(Product product, std::size_t rows, Finish finish) {
  const std::size_t block = std::clamp<std::size_t>(block_floats / product.columns, 64, 256);
  for (std::size_t left = product.depth;;) {
    product.depth = std::min(left, block);
    left -= product.depth;
    for (std::size_t row = 0; row < rows;) {
      // A last panel of one or two rows would wait on its own sums, so the last two share evenly.
      const std::size_t rest = rows - row;
      const std::size_t height = rest >= 2 * tile_rows ? tile_rows
                                 : rest > tile_rows    ? rest / 2
                                                       : rest;
      panel(product, row, height);
      if (left == 0) finish(row, height);
      row += height;
    }
    if (left == 0) return;
    product.a += block * product.a_depth_stride;
    product.b += block * product.columns;
    product.start = product.c;
    product.start_stride = product.columns;
  }
}

constexpr auto leave_as_is = [](std::size_t, std::size_t) {};

inline Product product_of(ConstMatrix a, ConstMatrix b, Matrix c) {
  check_equal(b.columns, c.columns);
  return {a.data, a.columns, 1, b.data, c.data, nullptr, 0, b.rows, b.columns};
}

inline void dense(const Dense& layer) {
  check_equal(layer.inputs.columns, layer.weights.rows);
  Product product = product_of(layer.inputs, layer.weights, layer.sums);
  product.start = layer.bias;
  run_product(product, layer.inputs.rows, [&](std::size_t row, std::size_t rows) HWY_ATTR {
    activate(layer.activation, layer.sums.row(row).data(), layer.outputs.slice(row, rows).flat());
  });
}

inline void narrow_dense(const Dense& layer) {
  check_equal(layer.inputs.columns, layer.weights.columns);
  for (std::size_t row = 0; row < layer.inputs.rows; ++row) {
    for (std::size_t out = 0; out < layer.weights.rows; ++out) {
      layer.sums.row(row)[out] =
          layer.bias[out] + dot(layer.inputs.row(row), layer.weights.row(out).data());
    }
  }
  activate(layer.activation, layer.sums.data, layer.outputs.flat());
}

inline void multiply(ConstMatrix a, ConstMatrix b, Matrix c, bool accumulate) {
  check_equal(a.columns, b.rows);
  Product product = product_of(a, b, c);
  product.start = accumulate ? c.data : nullptr;
  product.start_stride = c.columns;
  run_product(product, a.rows, leave_as_is);
}

inline void multiply_transposed(ConstMatrix a, ConstMatrix b, Matrix c) {
  check_equal(a.rows, b.rows);
  Product product = product_of(a, b, c);
  std::swap(product.a_row_stride, product.a_depth_stride);
  run_product(product, a.columns, leave_as_is);
}

/// Transposes the square of `lanes` rows at (row, column). Parting even elements from odd ones
/// rotates the bits of each element's index by one; log2(lanes) such rounds swap row and column.
HWY_INLINE void transpose_square(ConstMatrix from, Matrix to, std::size_t row, std::size_t column) {
  Vector square[lanes];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < lanes; ++i) square[i] = Whole{}.load(&from.row(row + i)[column]);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (std::size_t round = 1; round < lanes; round *= 2) {
    Vector parted[lanes];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      parted[i] = hn::ConcatEven(tag, square[2 * i + 1], square[2 * i]);
      parted[i + lanes / 2] = hn::ConcatOdd(tag, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < lanes; ++i) square[i] = parted[i];
  }
#endif
#pragma GCC unroll 16
  for (std::size_t i = 0; i < lanes; ++i) Whole{}.store(square[i], &to.row(column + i)[row]);
}

inline void transpose(ConstMatrix from, Matrix to) {
  check_equal(from.rows, to.columns);
  check_equal(from.columns, to.rows);
  if (from.rows < lanes || from.columns < lanes) {
    for (std::size_t row = 0; row < from.rows; ++row) {
      for (std::size_t column = 0; column < from.columns; ++column) {
        to.row(column)[row] = from.row(row)[column];
      }
    }
    return;
  }
  // The last squares step back to end at the edge, and overlap their neighbours.
  for (std::size_t row = 0; row < from.rows; row += lanes) {
    for (std::size_t column = 0; column < from.columns; column += lanes) {
      transpose_square(from, to, std::min(row, from.rows - lanes),
                       std::min(column, from.columns - lanes));
    }
  }
}

inline void sum_rows(ConstMatrix matrix, std::span<float> sums) {
  static constexpr float one = 1;
  run_product({&one, 0, 0, matrix.data, sums.data(), nullptr, 0, matrix.rows, matrix.columns}, 1,
              leave_as_is);
}

}  // namespace rltrain::simd::HWY_NAMESPACE
