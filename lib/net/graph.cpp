#include "net/graph.hpp"

#include "base/error.hpp"

namespace rltrain {

Graph Graph::cut(const Names& output_names) const {
  std::vector<bool> needed(layers.size());
  for (const std::string& name : output_names) {
    check(find(name).has_value(), "a layer for each output");
    for (auto index = find(name); index; index = layers[*index].input) needed[*index] = true;
  }
  Graph result{observation_width, {}, {}};
  for (std::size_t index = 0; index < layers.size(); ++index) {
    if (!needed[index]) continue;
    Layer layer = layers[index];
    if (layer.input) layer.input = result.find(layers[*layer.input].name);
    result.layers.push_back(std::move(layer));
  }
  for (const std::string& name : output_names) result.outputs.push_back(*result.find(name));
  return result;
}

std::optional<std::size_t> Graph::find(std::string_view name) const {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    if (layers[index].name == name) return index;
  }
  return std::nullopt;
}

std::size_t Graph::parameter_count() const {
  std::size_t count = 0;
  for (const Layer& layer : layers) count += layer.weight.size + layer.bias.size;
  return count;
}

}  // namespace rltrain
