#pragma once

#include <optional>

#include "net/fused/node.hpp"

namespace rltrain::fused {

/// inputs · weight + bias, and its gradients.
class Affine {
 public:
  Affine(const Parameter& weight, const Parameter& bias, const Pass& pass);

  /// `outputs` may be `sums`.
  void forward(ConstMatrix inputs, Activation activation, Matrix sums, Matrix outputs);
  void forward(ConstMatrix inputs, Matrix sums) { forward(inputs, Activation::linear, sums, sums); }
  void add_gradient(ConstMatrix sums_gradient, Matrix input_gradient);
  /// To the stretch of a node's gradient, if it wants one.
  void pass_back(ConstMatrix sums_gradient, Node& input, const StepRange& stretch);
  void write_gradient(ConstMatrix inputs, ConstMatrix sums_gradient, std::span<float> buffer);

 private:
  /// With so few columns in a product, vectors are better filled along its depth.
  static bool is_narrow(std::size_t depth, std::size_t columns) {
    return columns <= 4 && depth >= 16;
  }
  ConstMatrix weights() const {
    return {weight_.of(pass_.parameters.values).data(), inputs_, outputs_};
  }
  ConstMatrix transposed_weights();

  const Pass& pass_;
  Range weight_, bias_;
  std::size_t inputs_, outputs_;
  MatrixBuffer transposed_;
  std::optional<std::uint64_t> transposed_version_;
  MatrixBuffer scratch_;
};

}  // namespace rltrain::fused
