// The GEMM kernels. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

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

inline void add_up_rows(ConstMatrix matrix, std::span<float> sums) {
  static constexpr float one = 1;
  run_product(product_of<Float32>(Strided{&one, 0, 0}, matrix, {sums.data(), 1, sums.size()}), 1,
              no_epilogue);
}

// Each addition waits for the one before it. So a tall, narrow matrix is first read as a wider
// one, whose rows each hold several of its own.
inline void sum_rows(ConstMatrix matrix, std::span<float> sums) {
  constexpr std::size_t widest = 128, most_folds = 16;
  const std::size_t width = matrix.columns;
  const std::size_t folds = std::min(widest / std::max<std::size_t>(width, 1), most_folds);
  if (folds < 2 || matrix.rows < 4 * folds) return add_up_rows(matrix, sums);
  const ConstMatrix folded{matrix.data, matrix.rows / folds, folds * width};
  float partial[2 * widest];
  add_up_rows(folded, {partial, folded.columns});
  std::ranges::copy(matrix.flat().subspan(folded.size()), partial + folded.columns);
  add_up_rows({partial, folds + matrix.rows % folds, width}, sums);
}

}  // namespace rltrain::simd::HWY_NAMESPACE
