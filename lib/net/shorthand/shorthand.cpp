#include "net/shorthand/shorthand.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"
#include "net/inputs.hpp"

namespace rltrain {
namespace {

struct Convolution {
  int channels, kernel, stride;
};

const std::string& tower_of(const Head& head) {
  return head.tower.empty() ? head.name : head.tower;
}

}  // namespace

std::vector<NamedLayer> Shorthand::expand(const NetworkRequest& request) {
  if (request.add_layers) request.add_layers(*this);
  const std::string features = request.add_layers ? "" : add_features();
  const std::string critic_features = request.add_layers ? "" : add_privileged(features);
  std::optional<std::string> shared;
  for (const Head& head : request.heads) {
    const std::string& input = find_name(request.acting, head.name) ? features : critic_features;
    if (!head.is_auxiliary && layers_.find(head.name) == nullptr &&
        !towers_.contains(tower_of(head))) {
      const bool shares = options_.shared == true && input == features && !head.reads_action;
      if (shares && !shared) shared = add_tower("shared", features, false);
      end_tower(tower_of(head),
                shares ? *shared : add_tower(tower_of(head), input, head.reads_action));
    }
    add_head(head, &head == &request.heads.front());
  }
  return read_layers(layers_);
}

void Shorthand::add_head(const Head& head, bool is_first) {
  if (!head.is_auxiliary && layers_.find(head.name) != nullptr) return;
  std::string input = towers_.at(tower_of(head));
  if (is_first && chosen_encoder_)
    return chosen_encoder_->add_head(head, input, spaces_.action[0].choices);
  if (head.is_auxiliary && head.reads_action)
    input =
        add_hidden(head.name, add(head.name + "_input", "concat", Value::Array{input, "action"}));
  add(head.name, "dense", input);
}

std::string Shorthand::add(const std::string& name, const std::string& kind, const Value& input,
                           Keys keys) {
  if (layers_.find(name) != nullptr) {
    throw KeyError("algorithm.auxiliary",
                   fmt::format("an auxiliary head needs the name '{}', which 'network.hidden' has "
                               "given to another layer",
                               name),
                   "rename it");
  }
  Value& layer = layers_.set(name, Value::table(keys));
  layer.set("kind", kind);
  layer.set("input", input);
  return name;
}

std::string Shorthand::add_activated(const std::string& name, const std::string& kind,
                                     const std::string& input, Value keys) {
  const Value activation = keys.at("activation");
  const bool is_normalized = options_.layer_norm.value_or(false);
  if (is_normalized) keys.erase("activation");
  Value& layer = *layers_.find(add(name, kind, input));
  for (const auto& [key, value] : keys.members()) layer.set(key, value);
  if (!is_normalized) return name;
  const bool is_per_pixel = kind == "conv2d" && options_.per_pixel_norm.value_or(false);
  return add(name + "_norm", "layer_norm", name,
             {{"activation", activation}, {"per_pixel", is_per_pixel}});
}

std::string Shorthand::add_features(const std::string& prefix) {
  return add_branches(prefix, "observation");
}

std::string Shorthand::add_privileged(const std::string& features) {
  if (!spaces_.has_privileged_parts()) return features;
  return add("critic_features", "concat", Value::Array{features, add_branches("state_", "state")});
}

std::string Shorthand::add_branches(const std::string& prefix, const std::string& root) {
  std::vector<ObservationPart> parts = spaces_.observation;
  std::erase_if(parts, [&](const ObservationPart& part) { return part.root() != root; });
  if (parts.size() == 1 && !belongs_to_set(parts[0]))
    return convolves(parts[0]) ? add_cnn(prefix + "cnn", parts[0]) : root;
  Value::Array branches;
  for (std::size_t i = 0; i < sets_.size(); ++i) {
    if (!sets_[i].features[0].starts_with(root)) continue;
    const std::string name = fmt::format("{}items{}", prefix, i == 0 ? "" : std::to_string(i + 1));
    const ItemEncoder encoder(*this, options_.items, sets_[i], name);
    branches.emplace_back(encoder.summary());
    if (chosen_set_ == i) chosen_encoder_.emplace(encoder);
  }
  for (const ObservationPart& part : parts) {
    if (belongs_to_set(part)) continue;
    const std::string key = part.name.substr(part.name.find('.') + 1);
    const std::string name =
        fmt::format("{}part{}{}", prefix, branches.size(), is_plain_name(key) ? "_" + key : "");
    branches.emplace_back(convolves(part) ? add_cnn(name, part) : add(name, "flatten", part.name));
  }
  return add(prefix + "features", "concat", branches);
}

// Flattened, a mask of the items' choices would make the network depend on their order.
bool Shorthand::belongs_to_set(const ObservationPart& part) const {
  return (chosen_set_ && spaces_.has_action_mask && part.key() == "action_mask") ||
         std::ranges::any_of(sets_, [&](const ItemSet& set) { return set.has(part.name); });
}

bool Shorthand::convolves(const ObservationPart& part) const {
  return is_image(part) && options_.cnn.value_or(true);
}

// The Nature CNN (Mnih et al., 2015) if the image is large enough, and otherwise a smaller CNN.
std::string Shorthand::add_cnn(const std::string& name, const ObservationPart& part) {
  const Shape image = image_of(part.shape, std::nullopt).shape;
  const bool is_large = std::min(image[1], image[2]) >= 36;
  const std::vector<Convolution> large{{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
  const std::vector<Convolution> small{{16, 3, 1}, {32, 3, 2}};
  std::string input = part.name;
  std::size_t depth = 0;
  for (const auto& [channels, kernel, stride] : is_large ? large : small) {
    input = add_activated(
        fmt::format("{}_{}", name, ++depth), "conv2d", input,
        Value::table(
            {{"size", channels}, {"kernel", kernel}, {"stride", stride}, {"activation", "relu"}}));
  }
  return add_activated(name, "dense", input,
                       Value::table({{"size", is_large ? 512 : 128}, {"activation", "relu"}}));
}

const std::string& Shorthand::activation_name() const {
  return activation_names()[static_cast<std::size_t>(options_.activation)];
}

std::string Shorthand::add_hidden(const std::string& name, std::string input, Keys keys,
                                  bool is_critic) {
  std::size_t depth = 0;
  for (const std::size_t width : options_.hidden.value_or(Shape())) {
    Value layer_keys = Value::table({{"size", width}, {"activation", activation_name()}});
    for (const auto& [key, value] : keys) layer_keys.set(key, value);
    input =
        add_activated(fmt::format("{}_{}", name, ++depth), "dense", input, std::move(layer_keys));
  }
  return add_blocks(name, input, is_critic);
}

// dense(activation(dense(layer_norm(x)))), as in SimBa (Lee et al., 2024).
std::string Shorthand::add_layer_norm_branch(const std::string& block, const std::string& input,
                                             std::size_t size) {
  const std::string inner = add(
      block + "_up", "dense", add(block + "_norm", "layer_norm", input),
      {{"size", size * options_.block_expansion.value_or(4)}, {"activation", activation_name()}});
  return add(block + "_down", "dense", inner, {{"size", size}, {"gain", 1.0}});
}

// activation(batch_norm(dense(x))) twice, as in FlashSAC.
std::string Shorthand::add_batch_norm_branch(const std::string& block, const std::string& input,
                                             std::size_t size) {
  const auto add_stage = [&](const std::string& name, const std::string& below, std::size_t units) {
    return add(name + "_norm", "batch_norm",
               add(name, "dense", below, {{"size", units}, {"gain", 1.0}}),
               {{"activation", activation_name()}});
  };
  return add_stage(block + "_down",
                   add_stage(block + "_up", input, size * options_.block_expansion.value_or(4)),
                   size);
}

std::string Shorthand::add_blocks(const std::string& tower, const std::string& input,
                                  bool is_critic) {
  if (options_.blocks.value_or(0) == 0) return input;
  const std::size_t size = size_or_default(options_.block_size);
  std::string last = with_width(tower + "_block_input", input, size);
  for (std::size_t depth = 1; depth <= options_.blocks; ++depth) {
    const std::string name = fmt::format("{}_block_{}", tower, depth);
    const std::string change = is_critic && options_.block_norm == "batch"
                                   ? add_batch_norm_branch(name, last, size)
                                   : add_layer_norm_branch(name, last, size);
    last = add(name, "add", Value::Array{last, change});
  }
  return add(tower + "_block_output", "layer_norm", last);
}

Value Shorthand::width_of(const std::string& name) const {
  const Value* layer = layers_.find(name);
  if (layer == nullptr) return {};
  if (layer->at("kind") == "layer_norm") return width_of(layer->at("input").string());
  if (layer->at("kind") == "add") return width_of(layer->at("input").items().front().string());
  return layer->at("kind") == "dense" ? layer->at("size") : Value();
}

std::string Shorthand::with_width(const std::string& name, const std::string& input,
                                  std::size_t size) {
  if (width_of(input) == Value(size)) return input;
  return add(name, "dense", input, {{"size", size}, {"gain", 1.0}});
}

std::size_t Shorthand::size_or_default(std::optional<std::size_t> size) const {
  const Shape widths = options_.hidden.value_or(Shape());
  return size.value_or(widths.empty() ? 64 : widths.back());
}

std::string Shorthand::add_memory(const std::string& tower, const std::string& input) {
  if (options_.memory == "none") return input;
  const std::size_t size = size_or_default(options_.memory_size);
  const std::string name = tower + "_memory";
  const bool is_minimal = options_.memory == "mingru";  // That is as wide as its input.
  std::string last = is_minimal ? with_width(name + "_input", input, size) : input;
  for (std::size_t depth = 1; depth <= options_.memory_layers.value_or(1); ++depth) {
    last = add(depth == 1 ? name : fmt::format("{}_{}", name, depth), options_.memory, last);
    if (!is_minimal) layers_.find(last)->set("size", size);
  }
  return last;
}

// A critic's recurrent layer reads only observations: the action that the critic evaluates may
// never be taken, so it must not reach the next step.
std::string Shorthand::add_tower(const std::string& name, const std::string& features,
                                 bool reads_action) {
  if (!reads_action) return add_memory(name, add_hidden(name, features));
  Value::Array inputs{features, "action"};
  if (options_.memory != "none") inputs.emplace_back(add_memory(name, features));
  return add_hidden(name, add(name + "_input", "concat", inputs), {}, true);
}

}  // namespace rltrain
