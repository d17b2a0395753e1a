#pragma once

#include <span>

#include "base/matrix.hpp"
#include "base/text/strings.hpp"
#include "net/export/onnx_model.hpp"

namespace rltrain::onnx_data {

inline Integers integers_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// Adds to a model. A value is known by its name, which each function returns.
class Builder {
 public:
  std::string op(std::string type, Names inputs, Attributes attributes = {});
  std::string floats(std::span<const float> values, const Shape& shape, std::string name = "");
  std::string floats(std::span<const float> values) { return floats(values, {values.size()}); }
  std::string number(double value);
  std::string integers(const Integers& values);

  std::string input(Port port);
  void output(Port port, const std::string& value);

  /// To [batch, shape...].
  std::string reshape(const std::string& value, const Shape& shape);
  std::string columns(const std::string& value, Range range);
  std::string concat(const Names& values);
  std::string cast(const std::string& value, Type type);

  Model model;

 private:
  std::string fresh_name() { return "_" + std::to_string(names_++); }

  std::size_t names_ = 0;
};

}  // namespace rltrain::onnx_data
