// An ONNX model as plain data, and the interface of the module that serialises it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace rltrain::onnx_data {

inline constexpr int ir_version = 8;
inline constexpr int opset = 17;

/// The values match ONNX's TensorProto::DataType.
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

struct OnnxNode {
  std::string op;
  std::vector<std::string> inputs;
  std::string output;
  Attributes attributes;
};

struct Model {
  std::vector<Port> inputs, outputs;
  std::vector<Constant> constants;
  std::vector<OnnxNode> nodes;
  std::map<std::string, std::string> metadata;
};

struct Module {
  /// Runs ONNX's checker and shape inference, and returns the file's bytes. Throws Failure.
  std::string (*serialize)(const Model& model);
};

}  // namespace rltrain::onnx_data
