// One entry of [network.layers]: its keys, and how its shape and parameters follow from its inputs.
#pragma once

#include <optional>

#include "config/family.hpp"
#include "net/layer.hpp"

namespace rltrain {

const Names& activation_names();

/// Throws KeyError with the message "layer 'NAME' `complaint`". The error points at `key`, or at
/// the whole layer if `key` is empty.
[[noreturn]] void refuse_layer(const std::string& name, std::string_view key,
                               std::string_view complaint, std::string hint = "");

/// A layer's name and shape, for an error message: 'trunk' [64].
std::string describe_input(const Layer& input);

/// What torch layers need to be built.
struct PythonContext {
  std::string interpreter;
  bool may_run = true;
  /// By layer, the output's shape and the tensors of its module. A module runs only if its entry is
  /// missing or was made for other settings, and the entry is then replaced.
  Value interfaces = Value::table();
};

/// What `LayerOptions::build` knows of the layer's surroundings in the graph.
struct BuildContext {
  const std::string& name;
  /// Empty for a layer that closes a cycle, whose input is not built yet.
  std::vector<const Layer*> inputs;
  /// The layer's `size` key, or else the size that it must have as an output or a tied layer.
  std::optional<std::size_t> size;
  double default_gain;
  /// The number of values that the first input can take if it holds indices, and otherwise 0.
  std::size_t choices;
  /// Whether the inputs depend only on the observation, and not on a parameter, a recurrent state
  /// or an action.
  bool reads_only_observations = true;
  PythonContext* python = nullptr;

  [[noreturn]] void refuse(std::string_view key, std::string_view complaint,
                           std::string hint = "") const {
    refuse_layer(name, key, complaint, std::move(hint));
  }
  std::size_t required_size() const;
  std::size_t required_choices() const;
  /// The input at `position`, which must be a set: [..., count, width].
  const Layer& required_items(std::size_t position) const;
  /// The input at `position` must be a part of the observation, of one of these sizes.
  void require_mask(std::size_t position, std::initializer_list<std::size_t> sizes) const;
};

class LayerOptions : public KindOptions {
 public:
  /// Sets the shape, activation, parameters, state size and settings of `layer`. Throws KeyError.
  virtual void build(const BuildContext& context, Layer& layer) const = 0;
  /// The form in which the layer wants an observation that is its input at `position`.
  virtual InputSpec::Form input_form(std::size_t /*position*/) const {
    return InputSpec::Form::features;
  }
  /// Whether an image that it reads is [height, width, channels]. Unset: guess from the shape.
  virtual std::optional<bool> reads_channels_last() const { return std::nullopt; }
  /// If set, the layer gets one more input, last: a dropout mask of the layer's own shape.
  virtual std::optional<DropoutSpec> noise() const { return std::nullopt; }

  /// Identifies the user's code that the layer runs. Empty if there is none.
  virtual std::string foreign_code() const { return ""; }

  Names inputs;
  std::optional<std::size_t> size;
  /// The layer whose parameters this one uses.
  std::optional<std::string> weights;
  bool frozen = false;
  double lr_scale = 1;

 protected:
  void declare_input(Fields& fields);
  void declare_inputs(Fields& fields, std::string help = "Layers, or parts of the observation");
  /// Declares `weights`, `frozen` and `lr_scale`, which every kind with parameters takes.
  void declare_learning(Fields& fields);
};

/// The options of a kind that ends in an activation.
class ActivatedOptions : public LayerOptions {
 protected:
  void declare_activation(Fields& fields);
  void declare_gain(Fields& fields);

  Activation activation = Activation::linear;
  std::optional<double> gain;
};

/// For `LayerKind::make_options`.
template <class T>
std::shared_ptr<KindOptions> make_layer_options() {
  return std::make_shared<T>();
}

using Init = LayerParameter::Init;

/// Adds the parameter "LAYER.`role`". One that is added with `Init::orthogonal` is a matrix to
/// Muon.
void add_parameter(Layer& layer, const std::string& role, Shape shape, Init init, double scale);
/// Adds an orthogonal weight matrix, which is [out, in] in files and [in, out] in memory.
void add_matrix(Layer& layer, const std::string& role, std::size_t out, std::size_t in,
                double gain);
/// Adds a [count, width] table of vectors drawn from N(0, 1).
void add_lookup_table(Layer& layer, const std::string& role, std::size_t count, std::size_t width);

}  // namespace rltrain
