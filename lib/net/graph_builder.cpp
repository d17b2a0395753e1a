#include "net/graph_builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <utility>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "net/inputs.hpp"
#include "net/layers/table.hpp"
#include "net/shorthand/shorthand.hpp"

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

class GraphBuilder {
 public:
  GraphBuilder(std::vector<NamedLayer> layers, const Spaces& spaces, const std::vector<Head>& heads,
               PythonContext* python)
      : layers_(std::move(layers)),
        spaces_(spaces),
        heads_(heads),
        python_(python),
        parts_(input_parts(spaces)) {
    for (const NamedLayer& layer : layers_) declared_.emplace(layer.name, &layer);
  }

  Graph build() {
    for (const Head& head : heads_) graph_.outputs.push_back(add_head(head));
    for (const NamedLayer& layer : layers_) add_layer(layer);
    for (const NamedLayer& layer : layers_) {
      if (layer_kind(layer.options->kind).reads_previous_step) close_cycle(layer);
      if (layer.options->weights) tie(layer);
    }
    return std::move(graph_);
  }

 private:
  const NamedLayer* find_declared(std::string_view name) const {
    const auto found = declared_.find(name);
    return found == declared_.end() ? nullptr : found->second;
  }

  const Head* find_head(std::string_view name) const {
    const auto found = std::ranges::find(heads_, name, &Head::name);
    return found == heads_.end() ? nullptr : &*found;
  }

  Names layer_names() const {
    Names names;
    for (const NamedLayer& layer : layers_) names.push_back(layer.name);
    return names;
  }

  std::size_t add_head(const Head& head) {
    const NamedLayer* named = find_declared(head.name);
    if (named == nullptr) {
      Names names;
      for (const Head& each : heads_) names.push_back(each.name);
      throw KeyError("network.layers",
                     fmt::format("the network has no layer named '{}'", head.name),
                     "the algorithm reads the layers " + join(names));
    }
    const std::size_t index = add_layer(*named);
    if (const Shape& shape = graph_.layers[index].shape; shape != Shape{head.width}) {
      refuse(*named, "size",
             fmt::format("has shape {}, but the algorithm needs [{}]", shape, head.width),
             "make it a dense layer, and leave its size out");
    }
    return index;
  }

  /// Adds the layer's inputs and then the layer, unless it is there already. Returns its index.
  std::size_t add_layer(const NamedLayer& named) {
    if (const auto existing = built_.find(named.name); existing != built_.end())
      return existing->second;
    const LayerOptions& options = *named.options;
    Layer layer{named.name, &layer_kind(options.kind)};
    const bool closes_cycle =
        layer.kind->reads_previous_step && depends_on(options.inputs[0], named.name);
    in_progress_.push_back(named.name);
    for (const std::string& input : closes_cycle ? Names() : options.inputs)
      layer.inputs.push_back(add_dependency(named, input, options.input_form(layer.inputs.size())));
    in_progress_.pop_back();

    const Head* head = find_head(named.name);
    BuildContext context{
        named.name, {}, size_of(named), head != nullptr ? head->gain : std::numbers::sqrt2, 0};
    if (closes_cycle && !context.size) context.size = size_of(*find_declared(options.inputs[0]));
    for (const std::size_t input : layer.inputs) context.inputs.push_back(&graph_.layers[input]);
    if (!layer.inputs.empty()) context.choices = choices_in(*context.inputs[0], spaces_);
    context.reads_only_observations =
        std::ranges::none_of(layer.inputs, [this](std::size_t i) { return learned_.contains(i); });
    context.python = python_;
    options.build(context, layer);
    finish(named, layer);
    if (!context.reads_only_observations || !layer.parameters.empty() || layer.state.size > 0)
      learned_.insert(graph_.layers.size());
    built_.emplace(named.name, graph_.layers.size());
    graph_.layers.push_back(std::move(layer));
    return graph_.layers.size() - 1;
  }

  /// Checks the built layer's size, sets its learning rate, and adds its noise input if it has one.
  void finish(const NamedLayer& named, Layer& layer) {
    double units = 1;
    for (const std::size_t extent : layer.shape) units *= static_cast<double>(extent);
    if (units > max_units)
      refuse(named, "size", fmt::format("has shape {}, which is too large", layer.shape));
    for (Parameter& parameter : layer.parameters)
      parameter.lr_scale *= named.options->frozen ? 0 : named.options->lr_scale;
    if (const std::optional<DropoutSpec> noise = named.options->noise()) {
      layer.inputs.push_back(graph_.layers.size());
      graph_.layers.push_back(
          {.name = layer.name + ".noise",
           .kind = &input_kind,
           .shape = layer.shape,
           .settings = InputSpec{.form = InputSpec::Form::noise, .dropout = *noise}});
    }
  }

  std::optional<std::size_t> size_of(const NamedLayer& named) const {
    const auto declared_size = [this](const NamedLayer& layer) {
      const Head* head = find_head(layer.name);
      return layer.options->size || head == nullptr ? layer.options->size : head->width;
    };
    const NamedLayer* owner = named.options->weights ? &owner_of(named) : nullptr;
    return declared_size(named) || owner == nullptr ? declared_size(named) : declared_size(*owner);
  }

  /// Whether layer `from` is layer `to`, or reads it, directly or not.
  bool depends_on(const std::string& from, const std::string& to) const {
    Names reached{from};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const NamedLayer* layer = find_declared(reached[i]);
      for (const std::string& input : layer != nullptr ? layer->options->inputs : Names()) {
        if (std::ranges::find(reached, input) == reached.end()) reached.push_back(input);
      }
    }
    return std::ranges::find(reached, to) != reached.end();
  }

  /// Adds what `reader` calls `name`: a declared layer, or else an input layer.
  std::size_t add_dependency(const NamedLayer& reader, const std::string& name,
                             InputSpec::Form form) {
    const NamedLayer* input = find_declared(name);
    if (input == nullptr) return add_input_layer(reader, name, form);
    if (const auto repeated = std::ranges::find(in_progress_, name);
        repeated != in_progress_.end()) {
      throw KeyError(fmt::format("network.layers.{}.input", reader.name),
                     fmt::format("the layers form a cycle: {} reads {}",
                                 join({repeated, in_progress_.end()}, " reads "), name),
                     "a layer of kind \"previous\" reads the value of the step before");
    }
    return add_layer(*input);
  }

  std::size_t add_input_layer(const NamedLayer& reader, const std::string& name,
                              InputSpec::Form form) {
    const auto may_read_action = [](const Head& head) {
      return head.reads_action || head.is_auxiliary;
    };
    const bool has_action = std::ranges::any_of(heads_, may_read_action);
    if (name == "action" ? !has_action : !parts_.contains(name)) {
      Names known = input_names(parts_);
      if (has_action) known.emplace_back("action");
      for (const std::string& layer : layer_names()) known.push_back(layer);
      refuse(reader, "input", fmt::format("reads '{}', which does not exist", name),
             offer_names(known, name));
    }
    const Layer layer =
        input_layer(name, spaces_, parts_, form, reader.options->reads_channels_last());
    for (auto [form_of, end] = built_.equal_range(name); form_of != end; ++form_of) {
      const Layer& other = graph_.layers[form_of->second];
      if (other.input_spec() == layer.input_spec() && other.shape == layer.shape)
        return form_of->second;
    }
    built_.emplace(name, graph_.layers.size());
    if (layer.is_input(InputSpec::Form::action)) learned_.insert(graph_.layers.size());
    graph_.layers.push_back(layer);
    return graph_.layers.size() - 1;
  }

  /// Connects a layer that reads the previous step, now that its input is built.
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
    const NamedLayer* owner = find_declared(name);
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
    if (layer.kind != owner.kind || parameter_shapes(layer) != parameter_shapes(owner)) {
      refuse(named, "weights",
             fmt::format("needs {} parameters {}, but '{}' has {} parameters {}", layer.kind->name,
                         parameter_shapes(layer), owner.name, owner.kind->name,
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
  PythonContext* python_;
  InputParts parts_;
  std::map<std::string_view, const NamedLayer*> declared_;
  Graph graph_;
  /// The graph's layers by name. An input has one for each form that it is read in.
  std::multimap<std::string, std::size_t> built_;
  Names in_progress_;              // The layers whose inputs are being added, outermost first.
  std::set<std::size_t> learned_;  // The layers that depend on more than the observation.
};

}  // namespace

Graph build_graph(const NetworkOptions& options, const Spaces& spaces,
                  const NetworkRequest& request, PythonContext* python) {
  const std::vector<Head>& heads = request.heads;
  const std::size_t count = options.layers ? options.layers->size()
                                           : options.hidden.value_or(Shape()).size() * heads.size();
  if (count > max_layers) {
    throw KeyError(options.layers ? "network.layers" : "network.hidden",
                   fmt::format("the network has {} layers; the limit is {}", count, max_layers));
  }
  std::vector<NamedLayer> layers =
      options.layers ? *options.layers : Shorthand(options, spaces).expand(request);
  for (const auto& [name, layer] : request.readouts) layers.push_back(read_layer(name, layer));
  return GraphBuilder(std::move(layers), spaces, heads, python).build();
}

}  // namespace rltrain
