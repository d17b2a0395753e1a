#pragma once

#include "base/archive.hpp"
#include "base/matrix.hpp"

namespace rltrain {

/// Reads a tensor of any element type as floats, a row of its first axis at a time. It is fastest
/// for rows in order.
class TensorRows {
 public:
  /// `tensor` has at least one axis, and must outlive this object.
  TensorRows(std::string name, const Tensor& tensor);

  const std::string& name() const { return name_; }
  /// Valid until the next call.
  std::span<const float> row(std::size_t index);

 private:
  std::string name_;
  const Tensor& tensor_;
  std::size_t width_;
  Range held_;  // The rows in `values_`.
  std::string bytes_;
  std::vector<float> values_;
};

}  // namespace rltrain
