// A layer and its kind, as plain data that the torch module can read without linking the core.
// A layer's value is one row of floats for each sample; images are [channels, height, width].
#pragma once

#include <algorithm>
#include <any>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/parameters.hpp"
#include "net/input_spec.hpp"
#include "simd/activation.hpp"

namespace rltrain {

class KindOptions;
struct Layer;
namespace fused {
class Node;
struct NodeContext;
}  // namespace fused
namespace onnx_data {
struct OnnxLayer;
}
struct CLayer;

/// The floats that a layer needs besides its value and parameters. They are doubles because a
/// mistaken config can overflow any integer.
struct LayerMemory {
  double per_row = 0;
  double workspace = 0;  // Independent of the number of rows.
};

/// One row of the layer table (layers/table.cpp): all that general code knows about a kind.
struct LayerKind {
  std::string_view name;
  std::string_view help{};
  /// Makes the kind's LayerOptions, which declare its keys and infer its shape and parameters.
  std::shared_ptr<KindOptions> (*make_options)() = nullptr;
  std::unique_ptr<fused::Node> (*make_node)(const Layer&, const fused::NodeContext&) = nullptr;
  /// Adds one step of the layer to an ONNX model, and returns its value before the activation.
  std::string (*export_onnx)(const onnx_data::OnnxLayer&) = nullptr;
  /// Writes C statements that compute one step of the layer's value, before the activation.
  void (*export_c)(const CLayer&) = nullptr;
  LayerMemory (*extra_memory)(const Layer&) = [](const Layer&) { return LayerMemory(); };

  /// If set, it writes the layer's initial parameters into the whole buffer, in place of each
  /// parameter's `init`.
  void (*initialize)(const Layer&, std::uint64_t seed, std::span<float> parameters) = nullptr;

  /// The layer runs the user's code, so it has neither a libtorch version nor an export.
  bool runs_python = false;
  /// The layer mixes a batch's rows, so it cannot run one step at a time.
  bool needs_whole_batch = false;
  /// The layer's value comes from outside the graph, as its InputSpec describes.
  bool is_input = false;
  /// The layer reads its one input as it was a step earlier, so it may close a cycle. Its state is
  /// that input's latest value.
  bool reads_previous_step = false;
  /// The fused node can read an image whose InputSpec has `bytes_at`.
  bool reads_bytes = false;
};

/// A parameter, and how it is initialised.
struct LayerParameter : Parameter {
  enum class Init { constant, orthogonal, normal, uniform, listed };

  Init init = Init::constant;
  double scale = 0;  // The constant, the orthogonal gain, the standard deviation, or the bound.
  std::vector<float> listed_values{};
  /// How often a forward pass over one row multiplies by the parameter: 0 for an embedding table.
  /// Unset: once for each position of the layer's value, such as a convolution's pixels.
  std::optional<std::size_t> uses{};
};

struct Layer {
  std::string name;
  const LayerKind* kind;
  /// Indices of earlier layers of the graph. A kind that reads the previous step may name any.
  std::vector<std::size_t> inputs{};
  Shape shape{};
  Activation activation = Activation::linear;
  /// In PyTorch's order. Tied layers list the same parameters.
  std::vector<LayerParameter> parameters{};
  /// The layer's columns in the whole network's recurrent state. Empty if it has no state.
  Range state{};
  /// Settings specific to the kind, in a type that the kind defines.
  std::any settings{};

  std::size_t width() const { return element_count(shape); }
  /// As a set, the value has items along all axes but the last.
  std::size_t item_count() const { return width() / shape.back(); }

  template <class T>
  const T& settings_as() const {
    return std::any_cast<const T&>(settings);
  }
  /// Only for an input layer.
  const InputSpec& input_spec() const { return settings_as<InputSpec>(); }
  bool is_trainable() const {
    return std::ranges::any_of(parameters, [](const Parameter& each) { return each.lr_scale > 0; });
  }
  bool is_input() const { return kind->is_input; }
  bool is_input(InputSpec::Form form) const { return is_input() && input_spec().form == form; }
};

}  // namespace rltrain
