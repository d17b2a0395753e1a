#pragma once

#include "net/fused/node.hpp"

namespace rltrain::fused {

/// The GEMM kernels of one precision, and the packing of their operands. Each operand must pass
/// through the `pair_` method for the axis that the product sums over. In float32 these methods do
/// nothing, so the same code serves both precisions.
class Multiplier {
 public:
  /// Computes in float32 if the CPU has no bfloat16.
  Multiplier(const simd::Kernels& kernels, Precision precision)
      : bf16_(precision == Precision::bf16 && kernels.bf16 ? &*kernels.bf16 : nullptr),
        products_(bf16_ != nullptr ? bf16_->products : kernels.products) {}

  const simd::Products* operator->() const { return &products_; }
  /// How many numbers an element of a prepared factor holds.
  std::size_t numbers_per_element() const { return bf16_ != nullptr ? 2 : 1; }

  /// The result is `factor` itself, or a view of `buffer`.
  ConstMatrix pair_columns(ConstMatrix factor, MatrixBuffer& buffer) const {
    if (bf16_ == nullptr) return factor;
    bf16_->pair_columns(factor, buffer.reshape(factor.rows, (factor.columns + 1) / 2));
    return buffer.view();
  }
  ConstMatrix pair_rows(ConstMatrix factor, MatrixBuffer& buffer) const {
    if (bf16_ == nullptr) return factor;
    bf16_->pair_rows(factor, buffer.reshape((factor.rows + 1) / 2, factor.columns));
    return buffer.view();
  }

 private:
  const simd::Bf16Kernels* bf16_;
  const simd::Products& products_;
};

/// A cache of weights in the layout that a GEMM reads, valid until the parameters change.
class PreparedWeights {
 public:
  /// `prepare(buffer)` returns the weights, as a view of `buffer` or of the parameters.
  template <class Prepare>
  ConstMatrix get(const ParameterView& parameters, Range weights, Prepare prepare) {
    const std::uint64_t version = parameters.version_of(weights);
    const std::span<const float> source = weights.of(parameters.values);
    if (version_ != version || source_.data() != source.data() || source_.size() != source.size()) {
      prepared_ = prepare(buffer_);
      version_ = version;
      source_ = source;
    }
    return prepared_;
  }

 private:
  std::span<const float> source_;
  std::uint64_t version_ = 0;
  ConstMatrix prepared_;
  MatrixBuffer buffer_;
};

/// Returns the transpose of `matrix`, in `buffer`.
inline ConstMatrix transpose(const simd::Kernels& kernels, ConstMatrix matrix,
                             MatrixBuffer& buffer) {
  kernels.transpose(matrix, buffer.reshape(matrix.columns, matrix.rows));
  return buffer.view();
}

}  // namespace rltrain::fused
