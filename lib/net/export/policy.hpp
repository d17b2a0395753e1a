// The greedy policy as an ONNX model: from the raw observation to the environment's own action.
#pragma once

#include "net/export/onnx_model.hpp"
#include "net/graph.hpp"
#include "rl/preprocessor.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

struct ExportedPolicy {
  const Graph& graph;  // Its one output holds the discrete actions' logits and the others' means.
  const Spaces& spaces;
  std::span<const float> parameters;
  const Preprocessor& preprocessor;
  /// Continuous actions are squashed into their bounds by tanh, not clipped.
  bool squashes = false;
  /// Continuous actions are mapped by `scale_of` before they are clipped.
  bool rescales = false;
};

onnx_data::Model translate_policy(const ExportedPolicy& policy);

/// Throws UsageError if this build has no ONNX.
std::string serialize_model(const onnx_data::Model& model);

}  // namespace rltrain
