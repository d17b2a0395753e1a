// The torch module's access to libtorch. These headers are slow to compile, so the module is one
// translation unit: torch_engine.cpp, and the headers beside it.
#pragma once

#include <ATen/ATen.h>

#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/matrix.hpp"
#include "simd/activation.hpp"

namespace rltrain::torch_backend {

using at::Tensor;
using TensorList = std::vector<Tensor>;

/// Rethrows without the kilobytes of backtrace that libtorch's messages carry.
[[noreturn]] inline void fail(const c10::Error& error) {
  throw Failure(std::string("libtorch: ") + error.what_without_backtrace());
}

inline std::int64_t extent(std::size_t size) { return static_cast<std::int64_t>(size); }

/// A tensor that views the matrix without owning it.
inline Tensor borrow(ConstMatrix matrix) {
  const std::array shape{extent(matrix.rows), extent(matrix.columns)};
  return matrix.size() == 0 ? at::empty(shape)
                            : at::from_blob(const_cast<float*>(matrix.data), shape);
}

inline Tensor borrow(std::span<const float> floats) {
  return borrow(ConstMatrix{floats.data(), 1, floats.size()})[0];
}

inline Tensor activate(Activation activation, const Tensor& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::tanh: return at::tanh(x);
    case Activation::relu: return at::relu(x);
    case Activation::relu6: return at::relu6(x);
    case Activation::leaky_relu: return at::leaky_relu(x, leaky_slope);
    case Activation::elu: return at::elu(x);
    case Activation::sigmoid: return at::sigmoid(x);
    case Activation::silu: return at::silu(x);
    case Activation::gelu: return at::gelu(x, "tanh");
  }
  return x;
}

/// A value for every row of a PackedSequence, held whole or split by step. Whichever form is
/// missing is made on first use.
struct PackedTensor {
  const Tensor& all() {
    if (!whole.defined()) whole = steps.size() == 1 ? steps[0] : at::cat(steps);
    return whole;
  }
  const Tensor& at(std::size_t step, at::IntArrayRef step_sizes) {
    if (steps.empty())
      steps = step_sizes.size() == 1 ? TensorList{whole} : whole.split_with_sizes(step_sizes);
    return steps[step];
  }

  Tensor whole;
  TensorList steps;
};

}  // namespace rltrain::torch_backend
