#include "net/shorthand/item_encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "config/key_error.hpp"
#include "net/shorthand/shorthand.hpp"

namespace rltrain {
namespace {

constexpr std::size_t head_depth = 16;

/// `input`, and then `mask` unless it is empty.
Value::Array with_mask(const std::string& input, const std::string& mask) {
  return mask.empty() ? Value::Array{input} : Value::Array{input, mask};
}

}  // namespace

// The blocks are a transformer's, with the norm first (Xiong et al., 2020).
ItemEncoder::ItemEncoder(Shorthand& network, const ItemOptions& options, ItemSet set,
                         std::string name)
    : network_(network),
      set_(std::move(set)),
      name_(std::move(name)),
      size_(options.size.value_or(64)),
      first_action_(options.first_action.value_or(0)) {
  if (!set_.edges.empty() && !set_.mask.empty() && set_.pairs.empty()) {
    throw KeyError("network.item_masks",
                   fmt::format("the padding in {} needs a mask over pairs", set_.edges),
                   "add a part [N, N] that is 1 where both items are present");
  }
  const std::size_t layers = options.layers.value_or(set_.pairs.empty() ? 1 : 2);
  std::string last = add_embedding();
  if (options.positions == true) last = network_.add(name_ + "_positions", "positions", last);
  for (std::size_t depth = 1; depth <= std::max<std::size_t>(layers, 1); ++depth) {
    const std::string block = fmt::format("{}_{}", name_, depth);
    if (layers > 0) last = add_attention(block + "_attention", last);
    const std::string inner = per_item(block + "_up", normalized(block + "_norm", last), 2 * size_,
                                       "relu", std::numbers::sqrt2);
    last = network_.add(block, "add", Value::Array{last, per_item(block + "_down", inner, size_)});
  }
  encoded_ = normalized(name_ + "_encoded", last);
  summary_ = add_summary();
}

std::string ItemEncoder::per_item(const std::string& name, const std::string& input,
                                  std::size_t size, const std::string& activation,
                                  double gain) const {
  return network_.add(
      name, "dense", input,
      {{"size", size}, {"per_item", true}, {"activation", activation}, {"gain", gain}});
}

std::string ItemEncoder::normalized(const std::string& name, const std::string& input) const {
  return network_.add(name, "layer_norm", input, {{"per_item", true}});
}

// A sum of each part's embedding equals one embedding of all their features.
std::string ItemEncoder::add_embedding() const {
  Names sources = set_.features;
  if (!set_.edges.empty()) {
    for (const char* reduce : {"mean", "sum"}) {
      sources.push_back(network_.add(fmt::format("{}_edge_{}", name_, reduce), "pool",
                                     with_mask(set_.edges, set_.pairs),
                                     {{"reduce", reduce}, {"per_item", true}}));
    }
  }
  Value::Array terms;
  for (std::string source : sources) {
    const std::string name = fmt::format("{}_embedding_{}", name_, terms.size() + 1);
    if (!set_.mask.empty())
      source = network_.add(name + "_input", "mask", with_mask(source, set_.mask));
    // The biases start away from 0, or the first norm would hide an item's magnitude.
    terms.emplace_back(network_.add(name, "dense", source,
                                    {{"size", size_}, {"per_item", true}, {"init", "uniform"}}));
  }
  return terms.size() == 1 ? terms[0].string() : network_.add(name_ + "_embedding", "add", terms);
}

std::string ItemEncoder::add_attention(const std::string& name, const std::string& input) const {
  const std::size_t heads = size_ % head_depth == 0 ? size_ / head_depth : 1;
  Value::Array inputs =
      with_mask(normalized(name + "_norm", input), set_.pairs.empty() ? set_.mask : set_.pairs);
  if (!set_.edges.empty() && inputs.size() == 2)
    inputs.emplace_back(per_item(name + "_bias", set_.edges, heads));
  const std::string mixed = network_.add(name, "self_attention", inputs, {{"heads", heads}});
  return network_.add(name + "_sum", "add", Value::Array{input, mixed});
}

std::string ItemEncoder::add_summary() const {
  Value::Array parts;
  for (const char* reduce : {"mean", "max"}) {
    parts.emplace_back(network_.add(fmt::format("{}_{}", name_, reduce), "pool",
                                    with_mask(encoded_, set_.mask), {{"reduce", reduce}}));
  }
  if (!set_.mask.empty())
    parts.emplace_back(network_.add(name_ + "_count", "pool", Value::Array{set_.mask}));
  return network_.add(name_, "concat", parts);
}

// The scores are additive, as in pointer networks (Vinyals et al., 2015).
void ItemEncoder::add_head(const Head& head, const std::string& tower, std::size_t choices) const {
  const std::string& name = head.name;
  const std::size_t each = head.width / choices;
  const Value::Array terms{
      per_item(name + "_item_keys", encoded_, size_),
      network_.add(name + "_item_query", "dense", tower, {{"size", size_}, {"gain", 1.0}})};
  const std::string matches =
      network_.add(name + "_item_matches", "add", terms, {{"activation", "relu"}});
  Value::Array outputs;
  const auto add_others = [&](const std::string& suffix, std::size_t count) {
    if (count == 0) return;
    outputs.emplace_back(
        network_.add(name + suffix, "dense", tower, {{"size", count * each}, {"gain", head.gain}}));
  };
  add_others("_before_items", first_action_);
  outputs.emplace_back(
      network_.add(name + "_items", "flatten",
                   per_item(name + "_item_scores", matches, each, "linear", head.gain)));
  add_others("_after_items", choices - first_action_ - set_.count);
  network_.add(name, "concat", outputs);
}

}  // namespace rltrain
