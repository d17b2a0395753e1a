#include "net/architecture.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/os/module.hpp"
#include "config/key_error.hpp"
#include "net/fused/engine.hpp"
#include "net/inputs.hpp"
#include "net/online_copy.hpp"
#include "net/orthogonal.hpp"
#include "net/torch_module.hpp"

namespace rltrain {
namespace {

/// 256 rows if their activations and gradients fit in 1 MB of cache, and otherwise 128. With fewer
/// rows a GEMM is bound by loading its weights, and more rows gain nothing. The CPU's real cache
/// size is not used, since the chunk size decides how a gradient is rounded. In a set, each item is
/// a row.
std::size_t cache_sized_chunk(const Graph& graph) {
  // A call into Python costs more than a miss in the cache.
  if (graph.python_layer() != nullptr) return 1024;
  std::size_t floats = 0, items = 1;
  for (const Layer& layer : graph.layers) {
    floats += 2 * layer.width();
    if (layer.kind->name == "dense") items = std::max(items, layer.item_count());
  }
  if (256 * floats * sizeof(float) <= 1 << 20) return 256;
  return std::clamp<std::size_t>(std::bit_ceil(256 / items), 16, 128);
}

void initialize(const LayerParameter& parameter, Random& random, std::span<float> values) {
  const std::size_t outputs = parameter.shape.front();
  const std::size_t inputs = values.size() / outputs;
  switch (parameter.init) {
    case LayerParameter::Init::constant:
      std::ranges::fill(values, static_cast<float>(parameter.scale));
      break;
    case LayerParameter::Init::normal:
      for (float& value : values) value = static_cast<float>(parameter.scale * random.normal());
      break;
    case LayerParameter::Init::uniform:
      for (float& value : values)
        value = static_cast<float>(parameter.scale * random.uniform(-1, 1));
      break;
    case LayerParameter::Init::listed:
      std::ranges::copy(parameter.listed_values, values.begin());
      break;
    case LayerParameter::Init::orthogonal:
      fill_orthogonal(parameter.is_transposed ? Matrix{values.data(), inputs, outputs}
                                              : Matrix{values.data(), outputs, inputs},
                      parameter.scale, random);
  }
}

std::set<std::string_view> names_of(const Graph& graph) {
  std::set<std::string_view> names;
  for (const Layer& layer : graph.layers) names.insert(layer.name);
  return names;
}

/// A critic that takes an action must read the input "action", and no other head may.
void require_action_wiring(const Graph& graph, const NetworkRequest& request) {
  for (const Head& head : request.heads) {
    if (head.is_auxiliary) continue;
    const Graph subgraph = graph.subgraph({head.name});
    if (!head.reads_action && subgraph.find("action"))
      refuse_layer(head.name, "", "chooses the action, so it cannot depend on 'action'",
                   "only the critics read that");
    const bool reads_actor = std::ranges::any_of(
        request.acting, [&](const std::string& name) { return subgraph.find(name).has_value(); });
    if (head.reads_action && (!subgraph.find("action") || reads_actor))
      refuse_layer(head.name, "", "must depend on 'action', and not on the actor's outputs",
                   "concat \"observation\" and \"action\" below it");
  }
}

bool reads_privileged_parts(const Graph& graph, const Spaces& spaces) {
  return std::ranges::any_of(graph.layers, [&](const Layer& layer) {
    return layer.is_input() && std::ranges::any_of(layer.input_spec().parts, [&](std::size_t part) {
             return spaces.observation[part].is_privileged();
           });
  });
}

/// A deployed policy lacks the privileged parts, so no acting head may read them.
void require_state_wiring(const Graph& graph, const NetworkRequest& request, const Spaces& spaces) {
  for (const std::string& head : request.acting) {
    if (reads_privileged_parts(graph.subgraph({head}), spaces))
      refuse_layer(head, "", "chooses the action, so it cannot depend on 'state'",
                   "only a critic reads that");
  }
}

}  // namespace

Architecture::Architecture(const NetworkOptions& options, Spaces spaces, NetworkRequest request,
                           Value modules)
    : spaces_(std::move(spaces)), request_(std::move(request)), device_(options.device) {
  PythonContext python{options.python.value_or(options.fallback_python), options.may_run_code,
                       std::move(modules)};
  Graph declared = build_graph(options, spaces_, request_, &python);
  for (const Layer& layer : declared.layers) {
    if (layer.kind->runs_python) modules_.set(layer.name, python.interfaces.at(layer.name));
  }
  add_online_copies(declared, request_.lagging);
  Names heads;
  for (const Head& head : request_.heads) heads.push_back(head.name);
  for (const std::string& head : request_.lagging) heads.push_back(online_name(head));
  for (const Readout& readout : request_.readouts) heads.push_back(readout.name);
  graph_ = declared.subgraph(heads);
  const std::set<std::string_view> used = names_of(graph_);
  for (const Layer& layer : declared.layers) {
    if (!layer.is_input() && !used.contains(layer.name)) unused_layers_.push_back(layer.name);
  }
  for (const Layer& layer : graph_.loop.of(graph_.layers)) {
    if (layer.kind->needs_whole_batch)
      refuse_layer(layer.name, "", "needs the whole batch, but lies between `previous` layers");
  }
  require_action_wiring(graph_, request_);
  if (spaces_.has_privileged_parts()) require_state_wiring(graph_, request_, spaces_);
  lay_out_parameters_and_state();
  choose_backend(options);
}

bool Architecture::ignores_privileged_parts() const {
  return spaces_.has_privileged_parts() && !reads_privileged_parts(graph_, spaces_);
}

void Architecture::lay_out_parameters_and_state() {
  std::vector<Parameter> buffers;  // They wait for the end of their group.
  const auto add_once = [this](const Parameter& parameter) {
    if (layout_.find(parameter.name) == nullptr) layout_.add(parameter);
  };
  const auto add_parameters = [&](const Layer& layer) {
    for (const Parameter& parameter : layer.parameters)
      parameter.is_buffer ? buffers.push_back(parameter) : add_once(parameter);
  };
  Names grouped_heads;
  for (const GroupRequest& group : request_.groups)
    grouped_heads.insert(grouped_heads.end(), group.heads.begin(), group.heads.end());
  const Graph grouped = graph_.subgraph(grouped_heads);
  const std::set<std::string_view> grouped_names = names_of(grouped);

  for (const GroupRequest& group : request_.groups) {
    layout_.start_group(group.name);
    for (const Layer& layer : graph_.subgraph(group.heads).layers) add_parameters(layer);
    for (const Layer& layer : graph_.layers) {
      if (!grouped_names.contains(layer.name)) add_parameters(layer);
    }
    for (const FreeParameter& free : group.free) layout_.add({free.name, {free.size}});
    std::ranges::for_each(buffers, add_once);
  }
  for (Layer& layer : graph_.layers) {
    for (Parameter& parameter : layer.parameters)
      parameter.range = layout_.find(parameter.name)->range;
    layer.state.offset = graph_.state_width;
    graph_.state_width += layer.state.size;
  }
}

void Architecture::choose_backend(const NetworkOptions& options) {
  backend_ = options.uses_torch() ? Backend::torch : Backend::fused;
  backend_reason_ = options.backend != Backend::automatic ? "set by network.backend"
                                                          : "network.device is " + device_;
  // With libtorch the default is one chunk: it splits a batch as suits its device.
  chunk_ =
      options.chunk.value_or(backend_ == Backend::fused ? cache_sized_chunk(graph_) : SIZE_MAX);
  graph_.precision = options.precision == "bf16" ? Precision::bf16 : Precision::float32;
}

const std::string& Architecture::backend_name() const {
  return backend_names()[static_cast<std::size_t>(backend_)];
}

void Architecture::require_backend() const {
  if (backend_ != Backend::torch) return;
  if (!has_module("torch")) {
    throw KeyError("network.backend", "this build of rltrain has no torch back end",
                   "build it with libtorch installed, or use \"fused\" on the CPU");
  }
  find_device(device_);
}

Placement Architecture::placement() const {
  Placement placement{find_device(device_)};
  for (const GroupRequest& group : request_.groups) {
    for (const FreeParameter& free : group.free)
      placement.on_host.push_back(layout_.find(free.name)->range);
  }
  return placement;
}

Floats Architecture::initial_parameters(Seed seed) const {
  Floats parameters(layout_.size());
  for (const Layer& layer : graph_.layers) {
    if (layer.parameters.empty()) continue;
    // The seed comes from the parameters' owner, so a tied layer draws the same values.
    const std::string& first = layer.parameters.front().name;
    Random random(seed / first.substr(0, first.find('.')));
    if (layer.kind->initialize != nullptr) {
      layer.kind->initialize(layer, random.bits(), parameters);
      continue;
    }
    for (const LayerParameter& parameter : layer.parameters)
      initialize(parameter, random, parameter.range.of(parameters));
  }
  for (const GroupRequest& group : request_.groups) {
    for (const FreeParameter& free : group.free) {
      std::ranges::fill(layout_.find(free.name)->range.of(parameters), free.initial);
    }
  }
  return parameters;
}

std::unique_ptr<Network> Architecture::make_network(const Names& heads) const {
  require_backend();
  const auto make = [this](Graph subgraph, std::unique_ptr<Network> recurrent_part) {
    if (backend_ == Backend::fused) keep_images_as_bytes(subgraph, spaces_);
    return std::make_unique<Network>(subgraph, spaces_,
                                     backend_ == Backend::fused
                                         ? make_fused_engine(subgraph)
                                         : make_torch_engine(subgraph, device_),
                                     std::move(recurrent_part));
  };
  const Graph subgraph = graph_.subgraph(heads);
  const Names recurrent = subgraph.recurrent_layers();
  return make(subgraph, recurrent.empty() ? nullptr : make(graph_.subgraph(recurrent), nullptr));
}

}  // namespace rltrain
