// Exports a graph's layers. Every ONNX value here is [batch, width], and is known by its name.
#pragma once

#include <functional>

#include "net/export/onnx_builder.hpp"
#include "net/graph.hpp"

namespace rltrain::onnx_data {

/// One layer that is being exported: the argument of `LayerKind::export_onnx`.
struct OnnxLayer {
  OnnxBuilder& builder;
  const Graph& graph;
  const Layer& layer;
  std::span<const float> parameters;  // The whole buffer.
  Names inputs{};                     // The values of `layer.inputs`.

  const Layer& input_layer(std::size_t position) const {
    return graph.layers[layer.inputs[position]];
  }
  /// One of the layer's parameters as a constant, in the shape that it has in memory.
  std::string parameter(std::size_t index) const;
  /// x · weight + bias for each of the `items` in x, given the indices of the two parameters.
  std::string affine(const std::string& x, std::size_t weight, std::size_t bias,
                     std::size_t items = 1) const;
  /// Adds the model input "state_in.LAYER".
  std::string state_in() const;
  /// Adds the model output "state_out.LAYER".
  void state_out(const std::string& value) const;
};

/// Adds one step of `graph`, and returns its first output. `export_input` gives the value of an
/// input layer.
std::string add_layers(OnnxBuilder& builder, const Graph& graph, std::span<const float> parameters,
                       const std::function<std::string(const Layer&)>& export_input);

}  // namespace rltrain::onnx_data
