#include "net/graph.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace rltrain {
namespace {

/// Extends the marks along edges, towards inputs or towards readers, until nothing changes.
std::vector<bool> propagate_marks(const std::vector<Layer>& layers, std::vector<bool> marked,
                                  bool to_inputs) {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const std::size_t reader = to_inputs ? layers.size() - 1 - i : i;
      for (const std::size_t input : layers[reader].inputs) {
        const auto [from, to] = to_inputs ? std::pair(reader, input) : std::pair(input, reader);
        if (marked[from] && !marked[to]) marked[to] = has_grown = true;
      }
    }
  }
  return marked;
}

}  // namespace

std::vector<bool> Graph::upstream(std::vector<bool> marked) const {
  return propagate_marks(layers, std::move(marked), true);
}

std::vector<bool> Graph::downstream(std::vector<bool> marked) const {
  return propagate_marks(layers, std::move(marked), false);
}

Graph Graph::subgraph(const Names& output_names) const {
  std::vector<bool> needed(layers.size());
  for (const std::string& name : output_names) {
    check(find(name).has_value(), "a layer for each output");
    needed[*find(name)] = true;
  }
  needed = upstream(needed);
  std::vector<bool> is_delay(layers.size());
  for (std::size_t i = 0; i < layers.size(); ++i)
    is_delay[i] = needed[i] && layers[i].kind->reads_previous_step;
  const std::vector<bool> after_delay = downstream(is_delay);
  const std::vector<bool> before_delay = upstream(is_delay);

  // The order is: before the loop, the loop, after it.
  Graph result{{}, {}, {}, state_width, precision};
  std::vector<std::size_t> new_index(layers.size());
  const auto append = [&](auto belongs) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (!needed[i] || !belongs(i)) continue;
      new_index[i] = result.layers.size();
      result.layers.push_back(layers[i]);
    }
    return result.layers.size();
  };
  result.loop.offset = append([&](std::size_t i) { return !after_delay[i]; });
  result.loop.size =
      append([&](std::size_t i) { return after_delay[i] && before_delay[i]; }) - result.loop.offset;
  append([&](std::size_t i) { return after_delay[i] && !before_delay[i]; });
  for (Layer& layer : result.layers) {
    for (std::size_t& input : layer.inputs) input = new_index[input];
  }
  for (const std::string& name : output_names) result.outputs.push_back(new_index[*find(name)]);
  return result;
}

std::optional<std::size_t> Graph::find(std::string_view name) const {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    if (layers[index].name == name) return index;
  }
  return std::nullopt;
}

bool Graph::has_dropout() const {
  return std::ranges::any_of(
      layers, [](const Layer& layer) { return layer.is_input(InputSpec::Form::noise); });
}

const Layer* Graph::python_layer() const {
  const auto found =
      std::ranges::find(layers, true, [](const Layer& layer) { return layer.kind->runs_python; });
  return found != layers.end() ? &*found : nullptr;
}

Names Graph::recurrent_layers() const {
  Names names;
  for (const Layer& layer : layers) {
    if (layer.state.size > 0) names.push_back(layer.name);
  }
  return names;
}

std::size_t Graph::parameter_count() const {
  std::set<std::string_view> counted;
  std::size_t count = 0;
  for (const Layer& layer : layers) {
    for (const Parameter& parameter : layer.parameters) {
      if (counted.insert(parameter.name).second) count += element_count(parameter.shape);
    }
  }
  return count;
}

std::size_t Graph::multiply_adds() const {
  std::size_t count = 0;
  for (const Layer& layer : layers) {
    for (const LayerParameter& parameter : layer.parameters) {
      // A layer that is wider than its weights' output size applies them at several positions.
      const std::size_t uses =
          parameter.uses ? *parameter.uses
                         : std::max<std::size_t>(layer.width() / parameter.shape.front(), 1);
      count += uses * element_count(parameter.shape);
    }
  }
  return count;
}

}  // namespace rltrain
