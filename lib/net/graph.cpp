#include "net/graph.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace rltrain {
namespace {

/// Marks pass along edges, from reader to input or the other way, until none is left to pass.
std::vector<bool> spread(const std::vector<Layer>& layers, std::vector<bool> marked,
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
  return spread(layers, std::move(marked), true);
}

std::vector<bool> Graph::downstream(std::vector<bool> marked) const {
  return spread(layers, std::move(marked), false);
}

Graph Graph::subgraph(const Names& output_names) const {
  std::vector<bool> needed(layers.size());
  for (const std::string& name : output_names) {
    check(find(name).has_value(), "a layer for each output");
    needed[*find(name)] = true;
  }
  needed = upstream(needed);
  std::vector<bool> delays(layers.size());
  for (std::size_t i = 0; i < layers.size(); ++i)
    delays[i] = needed[i] && layers[i].op == Op::previous;
  const std::vector<bool> follows = downstream(delays);
  const std::vector<bool> feeds = upstream(delays);

  Graph result{{}, {}, {}, state_width};
  std::vector<std::size_t> places(layers.size());
  const auto take = [&](auto belongs) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (!needed[i] || !belongs(i)) continue;
      places[i] = result.layers.size();
      result.layers.push_back(layers[i]);
    }
    return result.layers.size();
  };
  result.loop.offset = take([&](std::size_t i) { return !follows[i]; });
  result.loop.size =
      take([&](std::size_t i) { return follows[i] && feeds[i]; }) - result.loop.offset;
  take([&](std::size_t i) { return follows[i] && !feeds[i]; });
  for (Layer& layer : result.layers) {
    for (std::size_t& input : layer.inputs) input = places[input];
  }
  for (const std::string& name : output_names) result.outputs.push_back(places[*find(name)]);
  return result;
}

std::optional<std::size_t> Graph::find(std::string_view name) const {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    if (layers[index].name == name) return index;
  }
  return std::nullopt;
}

bool Graph::has_dropout() const { return std::ranges::count(layers, Op::dropout, &Layer::op) > 0; }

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

}  // namespace rltrain
