#include "net/export/onnx_builder.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace rltrain::onnx_data {

std::string OnnxBuilder::op(std::string type, Names inputs, Attributes attributes) {
  model.nodes.push_back({std::move(type), std::move(inputs), fresh_name(), std::move(attributes)});
  return model.nodes.back().output;
}

std::string OnnxBuilder::floats(std::span<const float> values, const Shape& shape,
                                std::string name) {
  if (name.empty()) name = fresh_name();
  if (std::ranges::count(model.constants, name, &Constant::name) == 0) {
    model.constants.push_back({name, Type::float32, integers_of(shape), ""});
    pack_all(model.constants.back().bytes, values);
  }
  return name;
}

std::string OnnxBuilder::number(double value) {
  const auto narrowed = static_cast<float>(value);
  return floats({&narrowed, 1}, {});
}

std::string OnnxBuilder::integers(const Integers& values) {
  model.constants.push_back({fresh_name(), Type::int64, {std::ssize(values)}, ""});
  pack_all(model.constants.back().bytes, std::span(values));
  return model.constants.back().name;
}

std::string OnnxBuilder::input(Port port) {
  return model.inputs.emplace_back(std::move(port)).name;
}

void OnnxBuilder::output(Port port, const std::string& value) {
  model.nodes.push_back({"Identity", {value}, port.name, {}});
  model.outputs.push_back(std::move(port));
}

std::string OnnxBuilder::reshape(const std::string& value, const Shape& shape) {
  Integers whole = integers_of(shape);
  whole.insert(whole.begin(), 0);  // 0 keeps the batch axis.
  return op("Reshape", {value, integers(whole)});
}

std::string OnnxBuilder::columns(const std::string& value, Range range) {
  return op("Slice", {value, integers(integers_of({range.offset})),
                      integers(integers_of({range.end()})), integers({1})});
}

std::string OnnxBuilder::concat(const Names& values) {
  return values.size() == 1 ? values[0] : op("Concat", values, {{"axis", 1}});
}

std::string OnnxBuilder::cast(const std::string& value, Type type) {
  return op("Cast", {value}, {{"to", static_cast<std::int64_t>(type)}});
}

std::string OnnxBuilder::is_zero(const std::string& value) {
  return op("Equal", {cast(value, Type::float32), number(0)});
}

std::string OnnxBuilder::masked_fill(const std::string& value, const std::string& mask,
                                     double filling) {
  return mask.empty() ? value : op("Where", {is_zero(mask), number(filling), value});
}

std::string OnnxBuilder::softmax(const std::string& scores, const std::string& mask) {
  return masked_fill(op("Softmax", {masked_fill(scores, mask, -1e30)}), mask, 0);
}

}  // namespace rltrain::onnx_data
