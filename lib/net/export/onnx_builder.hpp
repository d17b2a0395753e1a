#pragma once

#include <span>

#include "base/matrix.hpp"
#include "base/text/strings.hpp"
#include "net/export/onnx_model.hpp"

namespace rltrain::onnx_data {

inline Integers integers_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// Builds a model. Each function adds a node or a constant, and returns the name of its value.
class OnnxBuilder {
 public:
  std::string op(std::string type, Names inputs, Attributes attributes = {});
  /// A name that the model already has is not added again, so tied layers share a constant.
  std::string floats(std::span<const float> values, const Shape& shape, std::string name = "");
  std::string floats(std::span<const float> values) { return floats(values, {values.size()}); }
  std::string number(double value);
  std::string integers(const Integers& values);

  std::string input(Port port);
  void output(Port port, const std::string& value);

  /// Reshapes to [batch, shape...].
  std::string reshape(const std::string& value, const Shape& shape);
  std::string columns(const std::string& value, Range range);
  std::string concat(const Names& values);
  std::string cast(const std::string& value, Type type);
  std::string is_zero(const std::string& value);
  /// `value`, with `filling` wherever `mask` is 0. An empty name is no mask.
  std::string masked_fill(const std::string& value, const std::string& mask, double filling);
  /// Along the last axis. Where `mask` is 0, so is the result.
  std::string softmax(const std::string& scores, const std::string& mask);

  Model model;

 private:
  std::string fresh_name() { return "_" + std::to_string(names_++); }

  std::size_t names_ = 0;
};

}  // namespace rltrain::onnx_data
