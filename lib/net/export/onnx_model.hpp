// An ONNX model as plain data, and what the onnx module makes of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace rltrain::onnx_data {

inline constexpr int ir_version = 8;
inline constexpr int opset = 17;

/// ONNX's own numbers.
enum class Type { float32 = 1, uint8 = 2, int64 = 7, boolean = 9 };

using Integers = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::variant<std::int64_t, float, Integers>>;

/// An input or an output. Its first axis is the batch, of any size.
struct Port {
  std::string name;
  Type type;
  Integers shape;  // Without the batch.
};

struct Constant {
  std::string name;
  Type type;
  Integers shape;
  std::string bytes;
};

struct Node {
  std::string op;
  std::vector<std::string> inputs;
  std::string output;
  Attributes attributes;
};

struct Model {
  std::vector<Port> inputs, outputs;
  std::vector<Constant> constants;
  std::vector<Node> nodes;
  std::map<std::string, std::string> metadata;
};

struct Module {
  /// The file's bytes, once ONNX's checker and shape inference have passed it. Throws Failure.
  std::string (*serialize)(const Model& model);
};

}  // namespace rltrain::onnx_data
