// Built as a loadable module: see base/os/module.hpp.
#include <onnx/checker.h>
#include <onnx/onnx_pb.h>

#undef fail_check  // ONNX defines a macro with the name of one of our functions.

#include "base/error.hpp"
#include "net/export/onnx_model.hpp"

namespace rltrain::onnx_data {
namespace {

void write(const Port& port, onnx::ValueInfoProto& proto) {
  proto.set_name(port.name);
  onnx::TypeProto::Tensor& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(port.type));
  tensor.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const std::int64_t extent : port.shape)
    tensor.mutable_shape()->add_dim()->set_dim_value(extent);
}

void write(const Constant& constant, onnx::TensorProto& proto) {
  proto.set_name(constant.name);
  proto.set_data_type(static_cast<int>(constant.type));
  proto.mutable_dims()->Add(constant.shape.begin(), constant.shape.end());
  proto.set_raw_data(constant.bytes);
}

void write(const OnnxNode& node, onnx::NodeProto& proto) {
  proto.set_op_type(node.op);
  for (const std::string& input : node.inputs) proto.add_input(input);
  proto.add_output(node.output);
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*integer);
    } else if (const auto* integers = std::get_if<Integers>(&value)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(integers->begin(), integers->end());
    } else {
      attribute.set_type(onnx::AttributeProto::FLOAT);
      attribute.set_f(std::get<float>(value));
    }
  }
}

/// Also checks the shapes, if this version of ONNX can.
void check_thoroughly(const auto& proto) {
  if constexpr (requires { onnx::checker::check_model(proto, true); }) {
    onnx::checker::check_model(proto, true);
  } else {
    onnx::checker::check_model(proto);
  }
}

std::string serialize(const Model& model) {
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version);
  proto.set_producer_name("rltrain");
  proto.add_opset_import()->set_version(opset);
  for (const auto& [key, value] : model.metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_name("policy");
  for (const Port& port : model.inputs) write(port, *graph.add_input());
  for (const Port& port : model.outputs) write(port, *graph.add_output());
  for (const Constant& constant : model.constants) write(constant, *graph.add_initializer());
  for (const OnnxNode& node : model.nodes) write(node, *graph.add_node());

  std::string bytes;
  if (!proto.SerializeToString(&bytes)) throw Failure("the policy is larger than ONNX's 2 GB");
  try {
    check_thoroughly(proto);
  } catch (const std::exception& error) {
    throw Failure(std::string("ONNX refuses the model: ") + error.what());
  }
  return bytes;
}

}  // namespace

extern "C" const Module rltrain_onnx_module{serialize};

}  // namespace rltrain::onnx_data
