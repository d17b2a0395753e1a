#include "optim/muon.hpp"

#include <cmath>
#include <utility>

namespace rltrain {
namespace {

struct MuonWorkspace {
  MatrixBuffer x, next, gram, factor;
};

void transpose_x(MuonWorkspace& workspace) {
  const ConstMatrix x = workspace.x.view();
  simd::kernels().transpose(x, workspace.next.reshape(x.columns, x.rows));
  std::swap(workspace.x, workspace.next);
}

/// With G = XᵀX, each Newton-Schulz iteration is X ← X (a + b G + c G²).
void orthogonalize_columns(MuonWorkspace& workspace) {
  const simd::Kernels& kernels = simd::kernels();
  const auto multiply = [&](ConstMatrix left, ConstMatrix right, Matrix product) {
    kernels.products.dense(
        {.inputs = left, .weights = right, .preactivations = product, .outputs = product});
  };
  const auto [a, b, c] = MuonStep::coefficients;
  const std::size_t rows = workspace.x.view().rows, columns = workspace.x.view().columns;
  const Matrix gram = workspace.gram.reshape(columns, columns);
  const Matrix factor = workspace.factor.reshape(columns, columns);
  for (int iteration = 0; iteration < MuonStep::iterations; ++iteration) {
    kernels.products.multiply_transposed(workspace.x.view(), workspace.x.view(), gram);
    multiply(gram, gram, factor);
    kernels.scale(c, factor.data, factor.flat());
    kernels.add_scaled(b, gram.data, factor.flat());
    for (std::size_t i = 0; i < columns; ++i) factor.row(i)[i] += a;
    multiply(workspace.x.view(), factor, workspace.next.reshape(rows, columns));
    std::swap(workspace.x, workspace.next);
  }
}

}  // namespace

void muon_step(const simd::OptimizerBuffers& buffers, const MuonStep& step) {
  // Under Hogwild, several threads step the same matrix at once.
  thread_local MuonWorkspace workspace;
  const simd::Kernels& kernels = simd::kernels();
  const std::span momentum(buffers.first_moment, buffers.parameters.size());
  const std::span<float> nesterov = workspace.x.reshape(step.rows, step.columns).flat();
  kernels.scale(step.momentum, momentum.data(), momentum);
  kernels.add_scaled(buffers.gradient_scale, buffers.gradient, momentum);
  kernels.scale(buffers.gradient_scale, buffers.gradient, nesterov);
  kernels.add_scaled(step.momentum, momentum.data(), nesterov);
  const float norm = std::sqrt(kernels.dot(nesterov, nesterov.data()));
  kernels.scale(1 / std::max(norm, MuonStep::least_norm), nesterov.data(), nesterov);

  // G is columns × columns, so a wide matrix is cheaper to orthogonalise as its transpose.
  const bool is_wide = step.columns > step.rows;
  if (is_wide) transpose_x(workspace);
  orthogonalize_columns(workspace);
  if (is_wide) transpose_x(workspace);
  kernels.scale(buffers.shrink, buffers.parameters.data(), buffers.parameters);
  kernels.add_scaled(-step.step_size, workspace.x.view().data, buffers.parameters);
}

}  // namespace rltrain
