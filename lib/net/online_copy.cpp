#include "net/online_copy.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "net/request.hpp"

namespace rltrain {
namespace {

/// A parameter's name is "LAYER.ROLE". The text before the first dot seeds its initial values, so a
/// copy starts equal to its original.
std::string online_parameter_name(const std::string& name) {
  const std::size_t dot = name.find('.');
  return online_name(name.substr(0, dot)) + name.substr(dot);
}

}  // namespace

void add_online_copies(Graph& graph, const Names& outputs) {
  const std::size_t originals = graph.layers.size();
  const std::vector<bool> is_lagging = graph.upstream(
      graph.mark([&](const Layer& layer) { return std::ranges::count(outputs, layer.name) > 0; }));
  std::vector<std::size_t> online_index(originals);
  std::iota(online_index.begin(), online_index.end(), 0);
  std::set<std::string> lagging_parameters;
  for (std::size_t i = 0; i < originals; ++i) {
    if (!is_lagging[i] || graph.layers[i].is_input()) continue;
    Layer copy = graph.layers[i];
    copy.name = online_name(copy.name);
    for (Parameter& parameter : copy.parameters) {
      lagging_parameters.insert(parameter.name);
      parameter.name = online_parameter_name(parameter.name);
    }
    online_index[i] = graph.layers.size();
    graph.layers.push_back(std::move(copy));
  }

  for (Layer& copy : std::span(graph.layers).subspan(originals)) {
    for (std::size_t& input : copy.inputs) input = online_index[input];
  }
  for (Layer& layer : graph.layers) {
    for (Parameter& parameter : layer.parameters) {
      if (lagging_parameters.contains(parameter.name)) parameter.lr_scale = 0;
    }
  }
}

std::vector<ParameterCopy> online_copies_in(const ParameterLayout& layout) {
  std::vector<ParameterCopy> copies;
  for (const Parameter& parameter : layout.parameters()) {
    if (parameter.name.find('.') == std::string::npos) continue;
    if (const Parameter* online = layout.find(online_parameter_name(parameter.name)))
      copies.push_back({online->range, parameter.range});
  }
  return copies;
}

}  // namespace rltrain
