#include "net/options.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "config/program_name.hpp"

namespace rltrain {
namespace {

Value write_layers(const std::vector<NamedLayer>& layers) {
  Value table = Value::table();
  for (const NamedLayer& layer : layers) table.set(layer.name, write_options(*layer.options));
  return table;
}

std::string read_device(const Setting& setting) {
  std::string device;
  decode(setting, device);
  device = lowercase(trim(device));
  constexpr std::string_view prefix = "cuda:";
  const bool is_numbered =
      device.starts_with(prefix) && device.size() > prefix.size() &&
      device.size() <= prefix.size() + 2 &&
      device.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  if (device != "cpu" && device != "cpu:0" && device != "cuda" && !is_numbered)
    setting.refuse("cpu, cuda, cuda:N or cpu:0");
  return device;
}

}  // namespace

const Names& backend_names() {
  static const Names names{"auto", "fused", "torch"};
  return names;
}

NamedLayer read_layer(const std::string& name, const Value& entry) {
  const std::string key = join_key("network.layers", name);
  return {name, std::static_pointer_cast<LayerOptions>(layer_kinds().read(entry, key))};
}

std::vector<NamedLayer> read_layers(const Value& table) {
  const std::string path = "network.layers";
  if (!table.is_table())
    Setting{table, path}.refuse("a table of named layers",
                                "for a list of widths, use network.hidden");
  std::vector<NamedLayer> layers;
  for (const auto& [name, entry] : table.members()) {
    if (!is_plain_name(name) || name == "observation" || name == "action") {
      throw KeyError(join_key(path, name), fmt::format("a layer cannot be named '{}'", name),
                     "use letters, digits, '_' and '-'; 'observation' and 'action' are inputs");
    }
    layers.push_back(read_layer(name, entry));
  }
  return layers;
}

void NetworkOptions::declare(Fields& fields) {
  fields.choice("backend", backend, backend_names(), "The back end that computes the network");
  fields
      .add("device", device,
           "cpu, cuda:N, or cuda for the local rank modulo the visible GPUs; cpu:0 treats the CPU "
           "as a GPU, for testing")
      .read = [this](const Setting& setting) { device = read_device(setting); };
  fields.choice(
      "precision", precision, {"float32", "bf16"},
      "Precision of matrix products' operands; weights and sums stay float32; unset: float32");
  fields
      .add("chunk", chunk,
           "Maximum samples (sequences, if recurrent) in one thread's forward and backward pass; "
           "unset: sized to fit the cache")
      .at_least(1);
  fields
      .add("hidden", hidden,
           "The widths of the hidden layers in each output's tower; unset: the algorithm's default")
      .at_least(1);
  fields.add("shared", shared,
             "Outputs that read the same inputs, such as a policy and its value, share one tower");
  fields.add("cnn", cnn, "A picture goes through a CNN; false: it is flattened; unset: true");
  fields.choice("activation", activation, activation_names(),
                "The activation of the `hidden` layers");
  fields.add("layer_norm", layer_norm,
             "Apply layer normalisation in each hidden layer, before its activation");
  fields.add("per_pixel_norm", per_pixel_norm,
             "After a convolution, `layer_norm` normalises each pixel separately; unset: true in a "
             "new run");
  fields.add("blocks", blocks, "Residual blocks above each tower's `hidden` layers; unset: 0")
      .at_most(100);
  fields
      .add("block_size", block_size,
           "The residual blocks' width; unset: the last width in `hidden`, or 64")
      .at_least(1);
  fields
      .add("block_expansion", block_expansion,
           "A block's inner layer is this many times as wide as the block; unset: 4")
      .at_least(1)
      .at_most(100);
  fields.choice("block_norm", block_norm, {"layer", "batch"},
                "batch: the blocks of a critic that reads the action use batch norm; unset: layer");
  items.declare(fields);
  fields.choice("memory", memory, {"none", "lstm", "gru", "mingru"},
                "A recurrent layer on top of each tower, or below a tower that reads the action");
  fields
      .add("memory_size", memory_size,
           "The recurrent layer's units; unset: the last width in `hidden`, or 64")
      .at_least(1);
  fields.add("memory_layers", memory_layers, "Recurrent layers in a stack; unset: 1")
      .at_least(1)
      .at_most(100);
  fields.add({.key = "layers",
              .type = "table",
              .help = "A graph of named layers, in place of `hidden`",
              .read = [this](const Setting& setting) { layers = read_layers(setting.value); },
              .write = [this] { return layers ? write_layers(*layers) : Value(); }});
  fields
      .add("python", python,
           "The interpreter of torch layers; unset: the environment's, or else python3")
      .read = [this](const Setting& setting) { python = decode_program_name(setting); };
}

std::string NetworkOptions::foreign_code() const {
  std::string code;
  for (const NamedLayer& layer : layers.value_or(std::vector<NamedLayer>()))
    code += layer.options->foreign_code();
  return code;
}

void NetworkOptions::validate(const std::string& path) const {
  if (layers && memory != "none") {
    throw KeyError(join_key(path, "memory"), "'network.memory' adds to `hidden`, not to `layers`",
                   fmt::format("add a layer of kind \"{}\", and set memory to \"none\"", memory));
  }
  if (layers && blocks.value_or(0) > 0) {
    throw KeyError(join_key(path, "blocks"), "'network.blocks' adds to `hidden`, not to `layers`",
                   "write the blocks with layer_norm, dense and add, and set blocks to 0");
  }
  if (layers && !items.items.value_or(Names()).empty()) {
    throw KeyError(join_key(path, "items"), "'network.items' adds to `hidden`, not to `layers`",
                   "write the encoder with per_item, self_attention and pool, and set items to []");
  }
  if (device != "cpu" && backend == Backend::fused) {
    throw KeyError(join_key(path, "device"),
                   "the fused back end runs only with network.device = \"cpu\"",
                   "set network.backend to \"torch\" or \"auto\"");
  }
}

}  // namespace rltrain
