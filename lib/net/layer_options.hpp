// One entry of [network.layers]: its keys, and what it makes of its inputs' shapes.
#pragma once

#include <optional>

#include "config/family.hpp"
#include "net/graph.hpp"

namespace rltrain {

const Names& activation_names();

/// Throws KeyError about one of a layer's keys, or with none about all of it: "layer 'NAME'
/// `complaint`".
[[noreturn]] void refuse_layer(const std::string& name, std::string_view key,
                               std::string_view complaint, std::string hint = "");

/// What a layer is built from.
struct LayerContext {
  const std::string& name;
  std::vector<const Layer*> inputs;
  /// The layer's own `size`, or else the one that it must have as an output or a tied layer.
  std::optional<std::size_t> size;
  double usual_gain;
  /// How many values its input can have, if that is read as indices.
  std::size_t choices;

  [[noreturn]] void refuse(std::string_view key, std::string_view complaint,
                           std::string hint = "") const {
    refuse_layer(name, key, complaint, std::move(hint));
  }
  std::size_t required_size() const;
};

class LayerOptions : public KindOptions {
 public:
  /// Sets the shape, settings and parameters of `layer`. Throws KeyError.
  virtual void build(const LayerContext& context, Layer& layer) const = 0;
  /// How it reads a part of the observation, at that position among its inputs.
  virtual InputSpec::Form form(std::size_t /*position*/) const { return InputSpec::Form::features; }

  Names inputs;
  std::optional<std::size_t> size;
  /// The layer whose parameters this one uses.
  std::optional<std::string> weights;
  bool frozen = false;
  double lr_scale = 1;
  std::optional<bool> channels_last;

 protected:
  void declare_input(Fields& fields);
  void declare_inputs(Fields& fields, std::string help = "Layers, or parts of the observation");
  void declare_learning(Fields& fields);
};

const Family& layer_kinds();
Op op_of(const LayerOptions& options);
std::string op_name(Op op);

}  // namespace rltrain
