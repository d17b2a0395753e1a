#include "net/graph_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_layers = 1000;

/// policy_1, policy_2, ..., policy; and the same for every other head.
std::vector<NamedLayer> expand_hidden(const NetworkOptions& options,
                                      const std::vector<Head>& heads) {
  std::vector<NamedLayer> layers;
  const auto add = [&](std::string name, std::string input) -> LayerOptions& {
    layers.push_back({std::move(name), std::make_shared<LayerOptions>()});
    layers.back().options->input = std::move(input);
    return *layers.back().options;
  };
  for (const Head& head : heads) {
    std::string input = "observation";
    std::size_t depth = 0;
    for (const std::size_t width : options.hidden.value_or(std::vector<std::size_t>{})) {
      LayerOptions& layer = add(fmt::format("{}_{}", head.name, ++depth), input);
      layer.size = width;
      layer.activation = options.activation;
      input = layers.back().name;
    }
    add(head.name, input);
  }
  return layers;
}

class Builder {
 public:
  Builder(std::vector<NamedLayer> layers, const std::vector<Head>& heads,
          std::size_t observation_width)
      : layers_(std::move(layers)), heads_(heads), graph_{observation_width, {}, {}} {}

  Graph build() {
    for (const Head& head : heads_) {
      const NamedLayer* layer = declared(head.name);
      if (layer == nullptr) {
        throw KeyError("network.layers",
                       fmt::format("the network has no layer named '{}'", head.name),
                       "the algorithm reads the layers " + join(head_names()));
      }
      graph_.outputs.push_back(place(*layer));
    }
    for (const NamedLayer& layer : layers_) place(layer);
    return std::move(graph_);
  }

 private:
  static std::string key_of(const NamedLayer& layer, std::string_view key) {
    return fmt::format("network.layers.{}.{}", layer.name, key);
  }

  const NamedLayer* declared(std::string_view name) const {
    const auto found = std::ranges::find(layers_, name, &NamedLayer::name);
    return found == layers_.end() ? nullptr : &*found;
  }

  Names head_names() const {
    Names names;
    for (const Head& head : heads_) names.push_back(head.name);
    return names;
  }

  /// Puts the layer in the graph after its input, and returns its index there.
  std::size_t place(const NamedLayer& named) {
    if (const auto placed = graph_.find(named.name)) return *placed;
    const std::optional<std::size_t> input = place_input(named);
    const auto head = std::ranges::find(heads_, named.name, &Head::name);
    const bool is_head = head != heads_.end();
    graph_.layers.push_back(
        {.name = named.name,
         .input = input,
         .input_width = input ? graph_.layers[*input].width : graph_.observation_width,
         .width = width_of(named, is_head ? &*head : nullptr),
         .activation = named.options->activation,
         .gain = named.options->gain.value_or(is_head ? head->gain : std::numbers::sqrt2)});
    return graph_.layers.size() - 1;
  }

  std::optional<std::size_t> place_input(const NamedLayer& named) {
    const std::string& name = named.options->input;
    if (name == "observation") return std::nullopt;
    const NamedLayer* input = declared(name);
    if (input == nullptr) {
      Names names{"observation"};
      for (const NamedLayer& layer : layers_) names.push_back(layer.name);
      throw KeyError(key_of(named, "input"),
                     fmt::format("layer '{}' reads '{}', which does not exist", named.name, name),
                     offer_names(names, name));
    }
    readers_.push_back(named.name);
    if (const auto again = std::ranges::find(readers_, name); again != readers_.end()) {
      throw KeyError(key_of(named, "input"),
                     fmt::format("the layers form a cycle: {} reads {}",
                                 join({again, readers_.end()}, " reads "), name));
    }
    const std::size_t index = place(*input);
    readers_.pop_back();
    return index;
  }

  static std::size_t width_of(const NamedLayer& named, const Head* head) {
    const std::optional<std::size_t> size = named.options->size;
    if (head == nullptr && !size) {
      throw KeyError(key_of(named, "size"), fmt::format("layer '{}' needs a size", named.name),
                     "only an output takes its size from the spaces");
    }
    if (head != nullptr && size && *size != head->width) {
      throw KeyError(key_of(named, "size"),
                     fmt::format("layer '{}' has size {}, but the algorithm needs {}", named.name,
                                 *size, head->width),
                     "leave an output's size out");
    }
    return head != nullptr ? head->width : *size;
  }

  std::vector<NamedLayer> layers_;
  const std::vector<Head>& heads_;
  Graph graph_;
  Names readers_;  // The layers that are waiting for their inputs to be placed.
};

}  // namespace

Graph build_graph(const NetworkOptions& options, std::size_t observation_width,
                  const std::vector<Head>& heads) {
  std::vector<NamedLayer> layers = options.layers ? *options.layers : expand_hidden(options, heads);
  if (layers.size() > max_layers) {
    throw KeyError(
        options.layers ? "network.layers" : "network.hidden",
        fmt::format("the network has {} layers; the limit is {}", layers.size(), max_layers));
  }
  return Builder(std::move(layers), heads, observation_width).build();
}

}  // namespace rltrain
