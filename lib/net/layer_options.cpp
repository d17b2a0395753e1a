#include "net/layer_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/key_error.hpp"

namespace rltrain {

const Names& activation_names() {
  static const Names names{"linear", "tanh",    "relu", "relu6", "leaky_relu",
                           "elu",    "sigmoid", "silu", "gelu"};
  return names;
}

void refuse_layer(const std::string& name, std::string_view key, std::string_view complaint,
                  std::string hint) {
  throw KeyError(fmt::format("network.layers.{}{}{}", name, key.empty() ? "" : ".", key),
                 fmt::format("layer '{}' {}", name, complaint), std::move(hint));
}

std::string describe_input(const Layer& input) {
  return fmt::format("'{}' {}", input.name, input.shape);
}

std::size_t BuildContext::required_size() const {
  if (!size) refuse("size", "needs a size", "only an output takes its size from the spaces");
  return *size;
}

std::size_t BuildContext::required_choices() const {
  if (choices > 0) return choices;
  refuse("input", "needs a Discrete or MultiDiscrete part of the observation, but reads " +
                      describe_input(*inputs[0]));
}

const Layer& BuildContext::required_items(std::size_t position) const {
  const Layer& items = *inputs[position];
  if (items.shape.size() >= 2) return items;
  refuse("input", "needs items as [count, width], but reads " + describe_input(items));
}

void BuildContext::require_mask(std::size_t position,
                                std::initializer_list<std::size_t> sizes) const {
  const Layer& mask = *inputs[position];
  const bool is_observation = mask.is_input() && !mask.input_spec().parts.empty();
  if (is_observation && std::ranges::count(sizes, mask.width()) > 0) return;
  refuse("input",
         fmt::format("needs a part of the observation with {} numbers as its mask, but reads {}",
                     fmt::join(sizes, " or "), describe_input(mask)));
}

void LayerOptions::declare_input(Fields& fields) {
  fields.add({.key = "input",
              .type = "string",
              .help = "A layer, \"observation\", or \"observation.PART\"",
              .read =
                  [this](const Setting& setting) {
                    if (setting.value.is_array())
                      setting.refuse("one name", "join several with a concat or an add layer");
                    decode(setting, inputs.emplace_back());
                  },
              .write = [this] { return inputs.empty() ? Value() : Value(inputs.front()); },
              .is_required = true});
}

void LayerOptions::declare_inputs(Fields& fields, std::string help) {
  fields.add("input", inputs, std::move(help)).required().read = [this](const Setting& setting) {
    if (setting.value.is_string()) return decode(setting, inputs.emplace_back());
    decode(setting, inputs);
    if (inputs.empty()) setting.refuse("a list with at least one name");
  };
}

void LayerOptions::declare_learning(Fields& fields) {
  fields.add("weights", weights, "Share the parameters of the layer with this name");
  fields.add("frozen", frozen, "Do not train this layer's parameters");
  fields.add("lr_scale", lr_scale, "Multiplies this layer's learning rate").above(0);
}

void ActivatedOptions::declare_activation(Fields& fields) {
  fields.choice("activation", activation, activation_names(), "Applied to each unit");
}

void ActivatedOptions::declare_gain(Fields& fields) {
  fields
      .add("gain", gain,
           "Gain of the orthogonal initialisation; unset: sqrt(2), or for an output the "
           "algorithm's choice")
      .at_least(0);
}

void add_parameter(Layer& layer, const std::string& role, Shape shape, Init init, double scale) {
  LayerParameter& parameter = layer.parameters.emplace_back();
  parameter.name = layer.name + "." + role;
  parameter.shape = std::move(shape);
  parameter.init = init;
  parameter.scale = scale;
  parameter.is_matrix = init == Init::orthogonal;
}

void add_matrix(Layer& layer, const std::string& role, std::size_t out, std::size_t in,
                double gain) {
  add_parameter(layer, role, {out, in}, Init::orthogonal, gain);
  layer.parameters.back().is_transposed = true;
}

void add_lookup_table(Layer& layer, const std::string& role, std::size_t count, std::size_t width) {
  add_parameter(layer, role, {count, width}, Init::normal, 1);
  layer.parameters.back().uses = 0;
}

}  // namespace rltrain
