#include "net/orthogonal.hpp"

#include <cmath>

#include "simd/kernels.hpp"

namespace rltrain {

// Gram-Schmidt on Gaussian rows.
void fill_orthogonal(Matrix matrix, double gain, Random& random) {
  const simd::Kernels& kernels = simd::kernels();
  if (matrix.rows > matrix.columns) {
    MatrixBuffer wide;
    fill_orthogonal(wide.reshape(matrix.columns, matrix.rows), gain, random);
    kernels.transpose(wide.view(), matrix);
    return;
  }
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    const std::span<float> row = matrix.row(i);
    float length = 0;
    // A draw that nearly lies in the span of the earlier rows would leave only rounding errors.
    while (length < 0.05F) {
      for (float& weight : row) weight = static_cast<float>(random.normal());
      for (std::size_t earlier = 0; earlier < i; ++earlier) {
        const float* unit = matrix.row(earlier).data();
        kernels.add_scaled(-kernels.dot(row, unit), unit, row);
      }
      length = std::sqrt(kernels.dot(row, row.data()));
    }
    kernels.scale(1 / length, row.data(), row);
  }
  kernels.scale(static_cast<float>(gain), matrix.data, matrix.flat());
}

}  // namespace rltrain
