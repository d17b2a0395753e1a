#include "net/options.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

std::vector<NamedLayer> read_layers(const Setting& setting) {
  if (!setting.value.is_table()) {
    setting.refuse("a table of named layers", "for a list of widths, use network.hidden");
  }
  std::vector<NamedLayer> layers;
  for (const auto& [name, table] : setting.value.members()) {
    const std::string key = join_key(setting.key, name);
    if (!is_plain_name(name) || name == "observation") {
      throw KeyError(key, fmt::format("a layer cannot be named '{}'", name),
                     "use letters, digits, '_' and '-'; 'observation' is the network's input");
    }
    layers.push_back(
        {name, std::static_pointer_cast<LayerOptions>(layer_kinds().read(table, key))});
  }
  return layers;
}

Value write_layers(const std::vector<NamedLayer>& layers) {
  Value table = Value::table();
  for (const NamedLayer& layer : layers) table.set(layer.name, write_options(*layer.options));
  return table;
}

}  // namespace

const Names& backend_names() {
  static const Names names{"auto", "fused", "torch"};
  return names;
}

const Names& activation_names() {
  static const Names names{"linear", "tanh",    "relu", "relu6", "leaky_relu",
                           "elu",    "sigmoid", "silu", "gelu"};
  return names;
}

void LayerOptions::declare_keys(Fields& fields) {
  fields.add("input", input, "Another layer's name, or \"observation\"").required();
  fields.add("size", size, "The number of units; an output's comes from the spaces").at_least(1);
  fields.choice("activation", activation, activation_names(), "Applied to each unit");
  fields
      .add("gain", gain,
           "Scale of the orthogonal initial weights; unset: sqrt(2), but 0.01 for policy and 1 for "
           "value")
      .at_least(0);
}

const Family& layer_kinds() {
  static const Family family{{
      kind_of<LayerOptions>("dense", "activation(input * weight + bias)"),
  }};
  return family;
}

void NetworkOptions::declare(Fields& fields) {
  fields.choice("backend", backend, backend_names(), "What computes the network");
  fields.choice("device", device, {"cpu"}, "Where it is computed");
  fields
      .add("hidden", hidden,
           "Widths of a separate tower of dense layers for each output; unset: the algorithm's")
      .at_least(1);
  fields.choice("activation", activation, activation_names(), "Of the layers that `hidden` makes");
  fields.add({.key = "layers",
              .type = "table",
              .help = "A graph of named layers, in place of `hidden`",
              .read = [this](const Setting& setting) { layers = read_layers(setting); },
              .write = [this] { return layers ? write_layers(*layers) : Value(); }});
}

}  // namespace rltrain
