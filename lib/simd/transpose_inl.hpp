// The matrix transpose. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Transposes the square of `lanes` rows at (row, column). Separating even elements from odd ones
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
    // The inner loop takes the longer side.
    const bool is_tall = from.rows > from.columns;
    const std::size_t few = std::min(from.rows, from.columns),
                      many = std::max(from.rows, from.columns);
    for (std::size_t i = 0; i < few; ++i) {
      for (std::size_t j = 0; is_tall && j < many; ++j)
        to.data[i * many + j] = from.data[j * few + i];
      for (std::size_t j = 0; !is_tall && j < many; ++j)
        to.data[j * few + i] = from.data[i * many + j];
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

}  // namespace rltrain::simd::HWY_NAMESPACE
