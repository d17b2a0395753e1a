// Exports the greedy policy, from raw observation to environment action, as ONNX or C.
#pragma once

#include "net/export/onnx_model.hpp"
#include "net/graph.hpp"
#include "rl/preprocessor.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

struct ExportedPolicy {
  const Graph& graph;  // One output: logits for discrete actions, means for continuous actions.
  const Spaces& spaces;
  std::span<const float> parameters;
  const Preprocessor& preprocessor;
  /// Continuous actions are squashed into their bounds by tanh, not clipped.
  bool squashes = false;
  /// Continuous actions are mapped by `scale_of` before they are clipped.
  bool rescales = false;
  /// Above 1, the first axis of each part of the observation holds this many frames.
  std::size_t frames = 1;
};

/// The model takes stacked frames.
onnx_data::Model translate_to_onnx(const ExportedPolicy& policy);

/// Throws UsageError if this build has no ONNX.
std::string serialize_model(const onnx_data::Model& model);

struct CProgram {
  std::string header, source;
  std::string prefix;  // Starts every name that the header declares.
  std::size_t constant_bytes, state_bytes;
};

/// The program takes single frames. `stem` is the name of both files without the extension, and
/// `remarks` open the header. Throws UsageError for a stem that C cannot include.
CProgram translate_to_c(const ExportedPolicy& policy, const std::string& stem,
                        const Names& remarks);

}  // namespace rltrain
