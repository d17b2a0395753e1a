// Matrix products. Part of kernels.cpp.
//
// All use one tile kernel: a few rows by a few vectors of the result stay in registers, while
// rows of B stream past and elements of A are broadcast. A is read through two strides or two
// tables of offsets, so neither its transpose nor an image's patches are ever copied.

namespace rltrain::simd::HWY_NAMESPACE {

/// The sums, one row of B and one element of A must fit in the registers, of which there are 32
/// or 16.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
/// Floats of B that one pass reads, so that they stay in the second-level cache.
constexpr std::size_t block_floats = 1 << 16;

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

/// c[i, j] = initial[i, j] + Σ_k a[i, k] b[k, j]. B and C have `columns` columns.
template <class Arithmetic, class A = Strided>
struct Product : Arithmetic {
  A a;
  const float* b;
  float* c;
  const float* initial;  // Null for zeros.
  std::size_t initial_stride;
  std::size_t depth;
  std::size_t columns;
  /// The tile applies ReLU or its derivative itself, to save a second pass over C. The derivative
  /// zeroes C wherever `relu_outputs`, of the same shape, is not positive.
  bool applies_relu = false;
  const float* relu_outputs = nullptr;
};

/// `last` loads and stores the tile's last vector of each row, which may be partial.
template <std::size_t Rows, std::size_t Vectors, class Product, class Last>
HWY_NOINLINE void tile(const Product& product, std::size_t row, std::size_t column, Last last) {
  const Product p = product;
  const auto load = [last](const float* from, std::size_t v) HWY_ATTR {
    return v + 1 == Vectors ? last.load(from + v * lanes) : Whole{}.load(from + v * lanes);
  };
  Vector sums[Rows][Vectors];
  const float* a_rows[Rows];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    a_rows[r] = p.a.row(row + r);
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[r][v] =
          p.initial ? load(p.initial + (row + r) * p.initial_stride + column, v) : splat(0);
    }
  }
  for (std::size_t k = 0; k < p.depth; ++k) {
    Vector b[Vectors];
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) b[v] = load(p.b + k * p.columns + column, v);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const Vector a = splat(a_rows[r][p.a.offset(k)]);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v)
        sums[r][v] = Product::multiply_add(a, b[v], sums[r][v]);
    }
  }
  const auto store = [&](auto epilogue) HWY_ATTR {
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const std::size_t at = (row + r) * p.columns + column;
#pragma GCC unroll 8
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

/// The narrowest tile that reaches from `column` to the right edge.
template <std::size_t Rows, std::size_t Vectors = tile_vectors, class Product>
HWY_INLINE void edge_tile(const Product& product, std::size_t row, std::size_t column) {
  const std::size_t left = product.columns - column;
  if constexpr (Vectors > 1) {
    if (left <= (Vectors - 1) * lanes) return edge_tile<Rows, Vectors - 1>(product, row, column);
  }
  tile<Rows, Vectors>(product, row, column, Partial{left - (Vectors - 1) * lanes});
}

/// Computes `rows` whole rows of the result. `rows` is at most `Rows`.
template <std::size_t Rows = tile_rows, class Product>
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

/// Calls epilogue(row, rows) for each panel as soon as it is complete and still in the L1 cache.
template <class Product, class Epilogue>
void run_product(const Product& whole, std::size_t rows, Epilogue epilogue) {
  Product product = whole;
  for (std::size_t left = whole.depth;;) {
    product.depth =
        left <= 64 ? left
                   : std::min(left, std::clamp<std::size_t>(block_floats / whole.columns, 64, 256));
    left -= product.depth;
    product.applies_relu = left == 0 && whole.applies_relu;
    product.relu_outputs = left == 0 ? whole.relu_outputs : nullptr;
    for (std::size_t row = 0; row < rows;) {
      // A panel of one or two rows is bound by FMA latency, so the last two panels split evenly.
      const std::size_t rest = rows - row;
      const std::size_t height = rest >= 2 * tile_rows ? tile_rows
                                 : rest > tile_rows    ? rest / 2
                                                       : rest;
      panel(product, row, height);
      if (left == 0) epilogue(row, height);
      row += height;
    }
    if (left == 0) return;
    product.a.skip(product.depth);
    product.b += product.depth * product.columns;
    product.initial = product.c;
    product.initial_stride = product.columns;
  }
}

constexpr auto no_epilogue = [](std::size_t, std::size_t) {};

template <class Arithmetic, class A>
Product<Arithmetic, A> product_of(A a, ConstMatrix b, Matrix c) {
  check_equal(b.columns, c.columns);
  return {{}, a, b.data, c.data, nullptr, 0, b.rows, b.columns};
}

inline Strided rows_of(ConstMatrix a) { return {a.data, a.columns, 1}; }

template <class Arithmetic>
void dense(const Dense& layer) {
  check_equal(layer.inputs.columns, layer.weights.rows);
  auto product = product_of<Arithmetic>(rows_of(layer.inputs), layer.weights, layer.preactivations);
  product.initial = layer.bias;
  product.applies_relu =
      layer.activation == Activation::relu && layer.preactivations.data == layer.outputs.data;
  if (product.applies_relu) return run_product(product, layer.inputs.rows, no_epilogue);
  run_product(product, layer.inputs.rows, [&](std::size_t row, std::size_t rows) HWY_ATTR {
    activate(layer.activation, layer.preactivations.row(row).data(),
             layer.outputs.slice(row, rows).flat());
  });
}

template <class Arithmetic>
void multiply_by_derivative(ConstMatrix a, ConstMatrix b, const ActivationDerivative& derivative,
                            Matrix c) {
  check_equal(a.columns, b.rows);
  auto product = product_of<Arithmetic>(rows_of(a), b, c);
  if (derivative.activation == Activation::relu) product.relu_outputs = derivative.saved;
  if (product.relu_outputs || derivative.activation == Activation::linear)
    return run_product(product, a.rows, no_epilogue);
  run_product(product, a.rows, [&](std::size_t row, std::size_t rows) HWY_ATTR {
    activation_gradient(derivative.activation, derivative.saved + row * c.columns,
                        c.row(row).data(), c.slice(row, rows).flat());
  });
}

template <class Arithmetic>
void multiply_add(ConstMatrix a, ConstMatrix b, Matrix c) {
  check_equal(a.columns, b.rows);
  auto product = product_of<Arithmetic>(rows_of(a), b, c);
  product.initial = c.data;
  product.initial_stride = c.columns;
  run_product(product, a.rows, no_epilogue);
}

template <class Arithmetic>
void multiply_transposed(ConstMatrix a, ConstMatrix b, Matrix c) {
  check_equal(a.rows, b.rows);
  run_product(product_of<Arithmetic>(Strided{a.data, 1, a.columns}, b, c), a.columns, no_epilogue);
}

template <class Arithmetic>
void multiply_indexed(const IndexedMatrix& a, ConstMatrix b, ConstMatrix initial, Matrix c) {
  check_equal(a.columns.size(), b.rows);
  auto product = product_of<Arithmetic>(Indexed{a.data, a.rows.data(), a.columns.data()}, b, c);
  product.initial = initial.data;
  product.initial_stride = initial.rows == 1 ? 0 : initial.columns;
  run_product(product, a.rows.size(), no_epilogue);
}

template <class Arithmetic>
constexpr Products products{dense<Arithmetic>, multiply_add<Arithmetic>,
                            multiply_by_derivative<Arithmetic>, multiply_transposed<Arithmetic>,
                            multiply_indexed<Arithmetic>};

inline void sum_rows(ConstMatrix matrix, std::span<float> sums) {
  static constexpr float one = 1;
  run_product(product_of<Float32>(Strided{&one, 0, 0}, matrix, {sums.data(), 1, sums.size()}), 1,
              no_epilogue);
}

}  // namespace rltrain::simd::HWY_NAMESPACE
