#pragma once

#include <functional>

#include "net/export/onnx_builder.hpp"
#include "net/graph.hpp"

namespace rltrain::onnx_data {

/// Adds one step of `graph`, with a port each way for every layer's state. `feed` gives the value
/// of an input layer. Values are [batch, width]. Returns the first output.
std::string add_layers(Builder& builder, const Graph& graph, std::span<const float> parameters,
                       const std::function<std::string(const Layer&)>& feed);

}  // namespace rltrain::onnx_data
