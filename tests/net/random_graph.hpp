#pragma once

#include <algorithm>

#include "support/training.hpp"

namespace rltrain::testing {

/// A graph with odd sizes, layers that are read many times or never, outputs that read each other,
/// tied weights and cycles. Every layer kind needs a case in `make_part`.
class RandomGraph {
 public:
  RandomGraph(Random& random, Names activations, std::size_t widest)
      : random_(random), activations_(std::move(activations)), widest_(widest) {
    spaces = {{{"observation.vector", {size()}},
               {"observation.image", {5, 6, 2}, ObservationPart::Type::byte},
               {"observation.words", {3}, ObservationPart::Type::choice, {-1}, {1}},
               {"observation.things", {3, 2, 2}},
               {"observation.links", {3, 3}, ObservationPart::Type::choice, {0}, {1}}},
              {{.low = {-1, -1}, .high = {1, 1}}}};
    for (std::size_t count = 1 + random.below(7); count > 0; --count) grow();
    add_head(flat_layers_.back());
    for (std::size_t i = 0; i < 2; ++i) add_head(flat_layers_[random.below(flat_layers_.size())]);
  }

  Architecture architecture() const {
    NetworkOptions options;
    options.layers = read_layers(layers);
    // Architecture demands that exactly the heads that depend on the action say so.
    const Graph declared = build_graph(options, spaces, request_);
    NetworkRequest request = request_;
    for (Head& head : request.heads)
      head.reads_action = declared.subgraph({head.name}).find("action").has_value();
    if (std::ranges::none_of(request.heads, &Head::reads_action)) {
      // Then there is no such input, not even for an unused layer.
      const Graph used = declared.subgraph(request.groups[0].heads);
      std::erase_if(*options.layers,
                    [&](const NamedLayer& layer) { return !used.find(layer.name); });
    }
    return {options, spaces, request};
  }

  Spaces spaces;
  Value layers = Value::table();

 private:
  std::size_t size() { return 1 + random_.below(random_.below(3) == 0 ? 4 : widest_); }
  const std::string& any(const Names& names) { return names[random_.below(names.size())]; }

  std::string add(const std::string& kind, const Value& input,
                  std::initializer_list<Value::Member> keys = {}) {
    const std::string name = kind + std::to_string(layers.members().size());
    Value& layer = layers.set(name, Value::table(keys));
    layer.set("kind", kind);
    layer.set("input", input);
    return name;
  }

  std::string dense(const std::string& input, std::size_t units) {
    return add("dense", input,
               {{"size", units},
                {"activation", any(activations_)},
                {"gain", 0.8},
                {"frozen", random_.below(8) == 0}});
  }

  std::string trainable(const std::string& input, std::size_t units) {
    const std::string kind = any({"dense", "gru", "lstm", "mingru"});
    if (kind == "dense") return dense(input, units);
    if (kind == "mingru") return add(kind, dense(input, units));
    return add(kind, input, {{"size", units}});
  }

  std::string convolve(const std::string& input) {
    const bool is_normalized = random_.below(3) == 0;
    // With few channels, the norm's gradient is mostly rounding error.
    std::string images = add("conv2d", input,
                             {{"size", (is_normalized ? 8 : 1) + random_.below(5)},
                              {"kernel", 1 + random_.below(3)},
                              {"stride", 1 + random_.below(2)},
                              {"padding", 1},
                              {"activation", any(activations_)}});
    if (is_normalized) images = add("layer_norm", images, {{"per_pixel", true}});
    return images;
  }

  std::string tied_pair(const std::string& input, std::size_t units) {
    const std::string owner = trainable(dense(input, units), units);
    const std::string kind = layers.at(owner).at("kind").string();
    return add(kind, owner, {{"weights", owner}});
  }

  std::string cycle(const std::string& input, std::size_t units) {
    const std::string before = add("previous", "", {{"size", units}});
    const std::string core = trainable(add("concat", Value::Array{input, before}), units);
    layers.find(before)->set("input", core);
    return random_.below(2) == 0 ? core : before;
  }

  std::string items(std::size_t units) {
    if (random_.below(3) == 0) return add("embedding", "observation.words", {{"size", units}});
    if (random_.below(3) == 0) {
      return add("encoder", Value::Array{"observation.things", "observation.words"},
                 {{"size", units}});
    }
    return add("encoder", "observation.words", {{"size", units}, {"embedding", size()}});
  }

  std::string per_item(const std::string& input, std::size_t units) {
    const std::string name = dense(input, units);
    layers.find(name)->set("per_item", true);
    return name;
  }

  /// Three items, each `units` wide, under a random stack of the layers for sets.
  std::string set_layers(const std::string& context, std::size_t units) {
    std::string set = per_item(items(size()), units);
    if (random_.below(2) == 0) set = add("add", Value::Array{set, dense(context, units)});
    if (random_.below(3) == 0) set = add("mask", Value::Array{set, "observation.words"});
    if (random_.below(3) > 0) return set;
    return per_item(add("layer_norm", per_item(set, units + 7), {{"per_item", true}}), units);
  }

  /// [3, 3, units]
  std::string pairs(std::size_t units) {
    return per_item(add("embedding", "observation.links", {{"size", size()}}), units);
  }

  std::string self_attention(const std::string& context) {
    const std::size_t heads = 1 + random_.below(3);
    Value::Array inputs{set_layers(context, heads * size())};
    if (random_.below(4) > 0) inputs.emplace_back(any({"observation.words", "observation.links"}));
    if (inputs.size() == 2 && random_.below(2) == 0) inputs.emplace_back(pairs(heads));
    return add("self_attention", inputs, {{"heads", heads}});
  }

  std::string pool(const std::string& set, const std::string& mask, bool is_per_item) {
    // A maximum has a kink wherever two items cross.
    const bool may_kink = find_name(activations_, "relu").has_value();
    return add(
        "pool", random_.below(3) == 0 ? Value::Array{set} : Value::Array{set, mask},
        {{"reduce", any({"mean", "sum", may_kink ? "max" : "mean"})}, {"per_item", is_per_item}});
  }

  std::string make_part() {
    const std::string input = any(flat_layers_);
    const std::size_t units = size();
    switch (random_.below(21)) {
      case 0:
        return add("layer_norm", dense(input, units + 7), {{"activation", any(activations_)}});
      case 1: return add("concat", Value::Array{input, any(flat_layers_), input});
      case 2:
        return add("add", Value::Array{dense(input, units), trainable(any(flat_layers_), units)},
                   {{"activation", any(activations_)}});
      case 3:
        return add(
            "dropout", input,
            {{"rate", 0.3}, {"environmental", random_.below(2) == 0}, {"spare", random_.below(2)}});
      case 4: return add("flatten", add("embedding", "observation.words", {{"size", units}}));
      case 5: {
        const std::string shared = convolve("observation.image");
        return add("concat", Value::Array{add("flatten", convolve(shared)),
                                          add("flatten", convolve(shared))});
      }
      case 6: return add(any({"previous", "mingru"}), input);
      case 7: return tied_pair(input, units);
      case 8: return cycle(input, units);
      case 9: return add("attention", Value::Array{input, items(units), "observation.words"});
      case 10:
        return add("scores",
                   Value::Array{input, random_.below(2) == 0 ? items(units) : "observation.image"});
      case 11: {
        const std::string shared = items(units);
        const std::string before =
            add("previous", "",
                {{"size", layers.at(shared).at("kind") == "encoder" ? 2 * units : units}});
        const std::string focus = add("attention", Value::Array{before, shared});
        layers.find(before)->set("input", focus);
        return add("scores", Value::Array{focus, shared});
      }
      case 12: {
        const std::string below = dense(input, units + 7);
        // It has a kink wherever an input is 0, which a graph of smooth layers must stay clear of.
        if (!find_name(activations_, "relu")) layers.find(below)->set("activation", "sigmoid");
        return add("l1_norm", below);
      }
      case 13: {
        const std::size_t width = 1 + random_.below(4);
        return add("dueling",
                   Value::Array{dense(input, units * width), dense(any(flat_layers_), width)});
      }
      case 14: {
        const std::size_t bins = 2 + random_.below(4);
        const std::string before = add("previous", "", {{"size", units}});
        const std::string below =
            random_.below(2) == 0 ? input : add("concat", Value::Array{input, before});
        const std::string means =
            add("categorical_mean", dense(below, units * bins), {{"bins", bins}});
        layers.find(before)->set("input", means);
        return means;
      }
      case 15: return add("flatten", add("positions", self_attention(input)));
      case 16: {
        const std::string before = add("previous", "", {{"size", units}});
        const std::string set =
            per_item(self_attention(random_.below(2) == 0 ? before : input), units);
        const std::string summary = pool(set, "observation.words", false);
        layers.find(before)->set("input", summary);
        return summary;
      }
      case 17: return add("flatten", pool(pairs(units), "observation.links", true));
      case 18:
        return add("flatten",
                   per_item(any({"observation.things", "observation.links", "observation.vector"}),
                            units));
      case 19:
        return add("batch_norm", dense("observation", units), {{"activation", any(activations_)}});
      default: return trainable(input, units);
    }
  }

  void grow() { flat_layers_.push_back(make_part()); }

  void add_head(const std::string& input) {
    const std::size_t units = size();
    const std::string name = flat_layers_.emplace_back(dense(std::string(input), units));
    request_.heads.push_back({name, units, 1, "", true});
    request_.groups[0].heads.push_back(name);
  }

  Random& random_;
  Names activations_;
  std::size_t widest_;
  Names flat_layers_{"observation", "observation.vector", "action"};
  NetworkRequest request_{.heads = {}, .groups = {{"all", {}}}, .acting = {}};
};

}  // namespace rltrain::testing
