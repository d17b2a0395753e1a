#include "net/layer_options.hpp"

#include <fmt/format.h>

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

std::size_t LayerContext::required_size() const {
  if (!size) refuse("size", "needs a size", "only an output takes its size from the spaces");
  return *size;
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
    decode(setting, inputs);
    if (inputs.empty()) setting.refuse("a list with at least one name");
  };
}

void LayerOptions::declare_learning(Fields& fields) {
  fields.add("weights", weights, "Use the parameters of this other layer");
  fields.add("frozen", frozen, "Keep its parameters as they start");
  fields.add("lr_scale", lr_scale, "Multiplies its learning rate").above(0);
}

Op op_of(const LayerOptions& options) {
  return static_cast<Op>(1 + *find_name(layer_kinds().names(), options.kind));
}

std::string op_name(Op op) {
  return op == Op::input ? "input" : layer_kinds().kinds[static_cast<std::size_t>(op) - 1].name;
}

}  // namespace rltrain
