#include "net/graph_builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "net/inputs.hpp"
#include "net/shorthand.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_layers = 1000;
constexpr double max_units = 1e9;

[[noreturn]] void refuse(const NamedLayer& layer, std::string_view key, std::string_view complaint,
                         std::string hint = "") {
  refuse_layer(layer.name, key, complaint, std::move(hint));
}

std::vector<Shape> parameter_shapes(const Layer& layer) {
  std::vector<Shape> shapes;
  for (const Parameter& parameter : layer.parameters) shapes.push_back(parameter.shape);
  return shapes;
}

class Builder {
 public:
  Builder(std::vector<NamedLayer> layers, const Spaces& spaces, const std::vector<Head>& heads)
      : layers_(std::move(layers)), spaces_(spaces), heads_(heads) {}

  Graph build() {
    for (const Head& head : heads_) graph_.outputs.push_back(place_head(head));
    for (const NamedLayer& layer : layers_) place(layer);
    for (const NamedLayer& layer : layers_) {
      if (op_of(*layer.options) == Op::previous) close_cycle(layer);
      if (layer.options->weights) tie(layer);
    }
    return std::move(graph_);
  }

 private:
  const NamedLayer* declared(std::string_view name) const {
    const auto found = std::ranges::find(layers_, name, &NamedLayer::name);
    return found == layers_.end() ? nullptr : &*found;
  }

  const Head* head_named(std::string_view name) const {
    const auto found = std::ranges::find(heads_, name, &Head::name);
    return found == heads_.end() ? nullptr : &*found;
  }

  Names layer_names() const {
    Names names;
    for (const NamedLayer& layer : layers_) names.push_back(layer.name);
    return names;
  }

  std::size_t place_head(const Head& head) {
    const NamedLayer* named = declared(head.name);
    if (named == nullptr) {
      Names names;
      for (const Head& each : heads_) names.push_back(each.name);
      throw KeyError("network.layers",
                     fmt::format("the network has no layer named '{}'", head.name),
                     "the algorithm reads the layers " + join(names));
    }
    const std::size_t index = place(*named);
    if (const Shape& shape = graph_.layers[index].shape; shape != Shape{head.width}) {
      refuse(*named, "size",
             fmt::format("has shape {}, but the algorithm needs [{}]", shape, head.width),
             "make it a dense layer, and leave its size out");
    }
    return index;
  }

  /// Puts the layer in the graph after its inputs, and returns its index there.
  std::size_t place(const NamedLayer& named) {
    if (const auto placed = graph_.find(named.name)) return *placed;
    const LayerOptions& options = *named.options;
    Layer layer{named.name, op_of(options)};
    const bool closes_cycle = layer.op == Op::previous && leads_to(options.inputs[0], named.name);
    readers_.push_back(named.name);
    for (const std::string& input : closes_cycle ? Names() : options.inputs)
      layer.inputs.push_back(place_input(named, input, options.form(layer.inputs.size())));
    readers_.pop_back();

    const Head* head = head_named(named.name);
    LayerContext context{
        named.name, {}, size_of(named), head != nullptr ? head->gain : std::numbers::sqrt2, 0};
    if (closes_cycle && !context.size) context.size = size_of(*declared(options.inputs[0]));
    for (const std::size_t input : layer.inputs) context.inputs.push_back(&graph_.layers[input]);
    if (!layer.inputs.empty()) context.choices = choices_in(context.inputs[0]->feed, spaces_);
    options.build(context, layer);
    finish(named, layer);
    graph_.layers.push_back(std::move(layer));
    return graph_.layers.size() - 1;
  }

  void finish(const NamedLayer& named, Layer& layer) {
    double units = 1;
    for (const std::size_t extent : layer.shape) units *= static_cast<double>(extent);
    if (units > max_units)
      refuse(named, "size", fmt::format("has shape {}, which is too large", layer.shape));
    for (Parameter& parameter : layer.parameters)
      parameter.lr_scale = named.options->frozen ? 0 : named.options->lr_scale;
    if (layer.op == Op::dropout) {
      layer.inputs.push_back(graph_.layers.size());
      graph_.layers.push_back({.name = layer.name + ".noise",
                               .shape = layer.shape,
                               .feed = std::exchange(layer.feed, {})});
    }
  }

  std::optional<std::size_t> size_of(const NamedLayer& named) const {
    const auto own_size = [this](const NamedLayer& layer) {
      const Head* head = head_named(layer.name);
      return layer.options->size || head == nullptr ? layer.options->size : head->width;
    };
    const NamedLayer* owner = named.options->weights ? &owner_of(named) : nullptr;
    return own_size(named) || owner == nullptr ? own_size(named) : own_size(*owner);
  }

  /// Whether layer `from` reads layer `to`, however indirectly, or is it.
  bool leads_to(const std::string& from, const std::string& to) const {
    Names reached{from};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const NamedLayer* layer = declared(reached[i]);
      for (const std::string& input : layer != nullptr ? layer->options->inputs : Names()) {
        if (std::ranges::find(reached, input) == reached.end()) reached.push_back(input);
      }
    }
    return std::ranges::find(reached, to) != reached.end();
  }

  std::size_t place_input(const NamedLayer& reader, const std::string& name, InputSpec::Form form) {
    const NamedLayer* input = declared(name);
    if (input == nullptr) return place_feed(reader, name, form);
    if (const auto again = std::ranges::find(readers_, name); again != readers_.end()) {
      throw KeyError(fmt::format("network.layers.{}.input", reader.name),
                     fmt::format("the layers form a cycle: {} reads {}",
                                 join({again, readers_.end()}, " reads "), name),
                     "a layer of kind \"previous\" reads the value of the step before");
    }
    return place(*input);
  }

  std::size_t place_feed(const NamedLayer& reader, const std::string& name, InputSpec::Form form) {
    Names known = input_names(spaces_);
    if (std::ranges::any_of(heads_, &Head::reads_action)) known.emplace_back("action");
    if (std::ranges::find(known, name) == known.end()) {
      for (const std::string& layer : layer_names()) known.push_back(layer);
      refuse(reader, "input", fmt::format("reads '{}', which does not exist", name),
             offer_names(known, name));
    }
    const Layer layer = input_layer(name, spaces_, form, reader.options->channels_last);
    const auto placed = std::ranges::find_if(graph_.layers, [&](const Layer& other) {
      return other.name == layer.name && other.feed == layer.feed && other.shape == layer.shape;
    });
    if (placed != graph_.layers.end())
      return static_cast<std::size_t>(placed - graph_.layers.begin());
    graph_.layers.push_back(layer);
    return graph_.layers.size() - 1;
  }

  void close_cycle(const NamedLayer& named) {
    Layer& layer = graph_.layers[*graph_.find(named.name)];
    if (layer.inputs.empty()) layer.inputs = {*graph_.find(named.options->inputs[0])};
    const Layer& input = graph_.layers[layer.inputs[0]];
    if (const std::size_t size = named.options->size.value_or(layer.width());
        size != input.width()) {
      refuse(named, "size",
             fmt::format("has shape [{}], but '{}' has {}", size, input.name, input.shape));
    }
  }

  const NamedLayer& owner_of(const NamedLayer& named) const {
    const std::string& name = *named.options->weights;
    const NamedLayer* owner = declared(name);
    if (owner == nullptr) {
      refuse(named, "weights", fmt::format("takes the weights of '{}', which does not exist", name),
             offer_names(layer_names(), name));
    }
    if (owner->options->weights) {
      refuse(named, "weights",
             fmt::format("takes the weights of '{}', which has none of its own", name));
    }
    return *owner;
  }

  void tie(const NamedLayer& named) {
    Layer& layer = graph_.layers[*graph_.find(named.name)];
    const Layer& owner = graph_.layers[*graph_.find(owner_of(named).name)];
    if (layer.op != owner.op || parameter_shapes(layer) != parameter_shapes(owner)) {
      refuse(named, "weights",
             fmt::format("needs {} parameters {}, but '{}' has {} parameters {}", op_name(layer.op),
                         parameter_shapes(layer), owner.name, op_name(owner.op),
                         parameter_shapes(owner)));
    }
    if (named.options->frozen || named.options->lr_scale != 1) {
      refuse(named, "weights", "has no parameters of its own to freeze or scale",
             fmt::format("set that on '{}'", owner.name));
    }
    layer.parameters = owner.parameters;
  }

  std::vector<NamedLayer> layers_;
  const Spaces& spaces_;
  const std::vector<Head>& heads_;
  Graph graph_;
  Names readers_;  // The layers that are waiting for their inputs to be placed.
};

}  // namespace

Graph build_graph(const NetworkOptions& options, const Spaces& spaces,
                  const std::vector<Head>& heads) {
  const std::size_t count = options.layers ? options.layers->size()
                                           : options.hidden.value_or(Shape()).size() * heads.size();
  if (count > max_layers) {
    throw KeyError(options.layers ? "network.layers" : "network.hidden",
                   fmt::format("the network has {} layers; the limit is {}", count, max_layers));
  }
  return Builder(options.layers ? *options.layers : expand_shorthand(options, spaces, heads),
                 spaces, heads)
      .build();
}

}  // namespace rltrain
