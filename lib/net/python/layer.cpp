// The layer of kind "torch": any torch.nn.Module, run by the user's own Python. rltrain holds its
// parameters and buffers, and a checkpoint records their shapes, so only a pass runs its code.
#include <fmt/format.h>

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "bridge/settings.hpp"
#include "net/layer_options.hpp"
#include "net/python/module.hpp"

namespace rltrain {
namespace {

constexpr std::size_t most_module_inputs = 63;  // A request has a bit for each.

Shape shape_from(const Value& extents) {
  Shape shape;
  double size = 1;
  for (const Value& extent : extents.items()) {
    shape.push_back(static_cast<std::size_t>(extent.integer()));
    size *= extent.number();
    if (extent.integer() < 1 || size > 4e9) throw Failure("a torch layer's shape is out of range");
  }
  return shape;
}

struct TorchLayerOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields, "Layers, or parts of the observation: the arguments of `forward`");
    fields
        .add("module", module,
             "module:Name or file.py:Name of a torch.nn.Module, or of a function that returns one")
        .required()
        .read = [this](const Setting& setting) {
      decode(setting, module);
      module = trim(module);
      if (module.find(':') == std::string::npos) setting.refuse("module:Name or file.py:Name");
      path = directories_around(setting);
    };
    fields.add("options", options, "Its keyword arguments");
    fields.add("path", path,
               "Directories to import from; unset: the directory of the file that sets `module`, "
               "and the working directory");
    fields.add("indices", indices,
               "Pass Discrete and MultiDiscrete parts as int64 indices from 0, and not one-hot");
    fields.add("threads", threads, "PyTorch's threads for this module").at_least(1).at_most(1024);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override {
    return indices ? InputSpec::Form::indices : InputSpec::Form::shaped;
  }

  std::string foreign_code() const override {
    return to_json(Value::Array{module, encode_non_finite(options), encode(path)});
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (inputs.size() > most_module_inputs)
      context.refuse("input", fmt::format("has more than {} inputs", most_module_inputs));
    Value recipe = Value::table({{"layer", layer.name},
                                 {"module", module},
                                 {"options", encode_non_finite(options)},
                                 {"inputs", describe_inputs(context)}});
    const Value identity = recipe;
    recipe.set("path", encode(path));
    recipe.set("threads", threads);
    PythonContext& python = *context.python;
    PythonModule built{ModuleHost::shared(python.interpreter, encode(path)), to_json(recipe),
                       fmt::format("layer '{}' ({})", layer.name, module), python.may_run};

    const Value* known = python.interfaces.find(layer.name);
    if (known == nullptr || to_json(known->at("recipe")) != to_json(identity))
      python.interfaces.set(layer.name, built.describe()).set("recipe", identity);
    const Value& interface = python.interfaces.at(layer.name);
    layer.shape = shape_from(interface.at("output"));
    if (layer.shape.empty()) layer.shape = {1};
    for (const Value& tensor : interface.at("tensors").items()) add_tensor(layer, tensor);
    built.outline = outline_of(interface);
    layer.settings = built;
  }

  static Value::Array describe_inputs(const BuildContext& context) {
    Value::Array described;
    for (const Layer* input : context.inputs) {
      const bool is_learned = !input->is_input() || input->is_input(InputSpec::Form::action);
      described.push_back(
          Value::table({{"name", input->name},
                        {"shape", encode(input->shape)},
                        {"form", input->is_input(InputSpec::Form::indices) ? "indices"
                                 : input->is_input(InputSpec::Form::image) ? "image"
                                 : is_learned                              ? "learned"
                                                                           : "features"}}));
    }
    return described;
  }

  static void add_tensor(Layer& layer, const Value& tensor) {
    add_parameter(layer, tensor.at("name").string(), shape_from(tensor.at("shape")), Init::constant,
                  0);
    LayerParameter& parameter = layer.parameters.back();
    const Value& role = tensor.at("role");
    parameter.is_matrix = role == "matrix" && parameter.shape.size() > 1;
    parameter.is_buffer = role == "buffer";
    parameter.lr_scale = role == "frozen" ? 0 : 1;
    parameter.uses = parameter.is_buffer ? 0 : 1;
  }

  std::string module;
  Value options = Value::table();
  std::vector<Path> path;
  bool indices = false;
  std::size_t threads = 1;
};

void initialize_module(const Layer& layer, std::uint64_t seed, std::span<float> parameters) {
  const auto& module = layer.settings_as<PythonModule>();
  module.blame([&] {
    std::string request;
    pack(request, module.id());
    pack(request, seed);
    const ModuleHost::Lease lease = module.lease();
    std::string_view answer = lease.process.ask(Bridge::Request::initialize_module, request);
    for (const Parameter& parameter : layer.parameters)
      unpack_all(answer, parameter.range.of(parameters));
  });
}

}  // namespace

extern const LayerKind torch_layer{
    .name = "torch",
    .help = "Your own torch.nn.Module, run by your own Python",
    .make_options = make_layer_options<TorchLayerOptions>,
    .make_node = make_python_node,
    .initialize = initialize_module,
    .runs_python = true,
};

}  // namespace rltrain
