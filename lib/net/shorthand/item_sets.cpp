#include "net/shorthand/item_sets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// `name` may leave out "observation.".
const ObservationPart& named_part(const Spaces& spaces, const std::string& name, const char* key) {
  Names known;
  for (const ObservationPart& part : spaces.observation) {
    if (part.name == name || part.name == "observation." + name) return part;
    known.push_back(part.key());
  }
  throw KeyError(key, fmt::format("the observation has no part '{}'", name),
                 offer_names(known, name));
}

/// Gives `part` the role in `set` that its number of axes implies.
void attach_mask(ItemSet& set, const ObservationPart& part, const std::string& key) {
  const Shape& shape = part.shape;
  const bool fits = !shape.empty() && shape.size() <= 3 && shape[0] == set.count &&
                    (shape.size() == 1 || shape[1] == set.count);
  if (!fits) {
    throw KeyError(key, fmt::format("'{0}' is {1}, but a mask of {2} items is [{2}] or [{2}, {2}], "
                                    "and their edges are [{2}, {2}, E]",
                                    part.key(), shape, set.count));
  }
  std::string& role = shape.size() == 1 ? set.mask : shape.size() == 2 ? set.pairs : set.edges;
  if (!role.empty() && role != part.name)
    throw KeyError(key,
                   fmt::format("'{}' and '{}' have the same role in one set", role, part.name));
  role = part.name;
}

ItemSet set_of(const ObservationPart& part, const std::string& key) {
  if (part.shape.empty() || part.shape.size() > 2) {
    throw KeyError(key,
                   fmt::format("a set is [N] or [N, W], but '{}' is {}", part.key(), part.shape),
                   part.padding.empty() ? "" : "use network.memory in place of stacked frames");
  }
  return {part.shape[0], {part.name}};
}

std::vector<ItemSet> named_sets(const ItemOptions& options, const Spaces& spaces) {
  std::vector<ItemSet> sets;
  for (const std::string& name : options.items.value_or(Names())) {
    const ObservationPart& part = named_part(spaces, name, "network.items");
    const auto has_part = [&](const ItemSet& set) { return set.has(part.name); };
    if (part.padding.empty() && std::ranges::none_of(sets, has_part))
      sets.push_back(set_of(part, "network.items"));
  }
  const Value masks = options.masks.value_or(Value::table());
  for (const auto& [name, value] : masks.members()) {
    const std::string key = join_key("network.item_masks", name);
    const Names owner{named_part(spaces, name, key.c_str()).name};
    const auto set = std::ranges::find(sets, owner, &ItemSet::features);
    if (set == sets.end()) throw KeyError(key, fmt::format("'{}' is not in network.items", name));
    Names parts;
    decode({value.is_array() ? value : Value::Array{value}, key}, parts);
    for (const std::string& part : parts)
      attach_mask(*set, named_part(spaces, part, key.c_str()), key);
  }
  return sets;
}

/// Parts of one length describe the same items, unless they have different masks.
std::vector<ItemSet> joined(const std::vector<ItemSet>& parts) {
  const auto masks_of = [](const ItemSet& set) { return Names{set.mask, set.pairs, set.edges}; };
  const Names none(3);
  std::vector<ItemSet> sets;
  for (ItemSet part : parts) {
    const auto set = std::ranges::find_if(sets, [&](const ItemSet& other) {
      return other.count == part.count && (masks_of(other) == masks_of(part) ||
                                           masks_of(other) == none || masks_of(part) == none);
    });
    if (set == sets.end()) {
      sets.push_back(part);
    } else if (masks_of(*set) == none) {
      part.features.insert(part.features.begin(), set->features.begin(), set->features.end());
      *set = part;
    } else {
      set->features.push_back(part.features[0]);
    }
  }
  return sets;
}

/// A padded space's parts are adjacent, and the first holds its items.
void add_padded_sets(const Spaces& spaces, std::vector<ItemSet>& sets) {
  std::string space;
  for (const ObservationPart& part : spaces.observation) {
    if (part.padding.empty()) continue;
    if (const std::string parent = part.name.substr(0, part.name.rfind('.')); parent != space) {
      sets.push_back(set_of(part, "env.frame_stack"));
      space = parent;
    } else {
      attach_mask(sets.back(), part, "env.id");
    }
  }
}

}  // namespace

void ItemOptions::declare(Fields& fields) {
  fields.add("items", items,
             "Parts of the observation that are sets, [N, W]: all N items share one encoder");
  fields.add(
      "item_masks", masks,
      "For a part in `items`: the part [N] whose zeros mark padding, or a list that may also "
      "have an adjacency matrix [N, N] and edge features [N, N, E]");
  fields.add("item_size", size, "The width of an encoded item; unset: 64")
      .at_least(1)
      .at_most(4096);
  fields
      .add("item_layers", layers,
           "Transformer blocks in a set's encoder; 0: a block without attention; unset: 1, or 2 "
           "for a graph")
      .at_most(32);
  fields.add("item_positions", positions,
             "The encoder sees each item's row: for a set in order, or whose rows are always the "
             "same items");
  fields.add("score_items", scores,
             "The policy scores the items themselves; unset: if the action has a choice for each "
             "item, and at most 4 more");
  fields.add("first_item_action", first_action,
             "The choice that picks the first item, counted from 0; unset: 0");
}

bool ItemSet::has(const std::string& part) const {
  return part == mask || part == pairs || part == edges || std::ranges::count(features, part) > 0;
}

std::vector<ItemSet> find_item_sets(const ItemOptions& options, const Spaces& spaces) {
  std::vector<ItemSet> sets = joined(named_sets(options, spaces));
  add_padded_sets(spaces, sets);
  return sets;
}

std::optional<std::size_t> find_chosen_set(const ItemOptions& options, const Spaces& spaces,
                                           const std::vector<ItemSet>& sets) {
  if (options.scores == false) return std::nullopt;
  const bool is_demanded = options.scores == true || options.first_action;
  const std::size_t choices = spaces.action.size() == 1 ? spaces.action[0].choices : 0;
  const std::size_t first = options.first_action.value_or(0);
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const std::size_t count = sets[i].count;
    const bool fits = count <= choices && first <= choices - count &&
                      (is_demanded || choices - count <= most_other_choices);
    if (fits && sets[i].features[0].starts_with("observation") &&
        (!best || count > sets[*best].count))
      best = i;
  }
  if (best || !is_demanded) return best;
  throw KeyError(options.first_action ? "network.first_item_action" : "network.score_items",
                 fmt::format("scoring items needs a set, and one discrete action with a choice for "
                             "each item from choice {} on; the task has {}",
                             first, describe(spaces)),
                 sets.empty() ? "name the set in network.items"
                              : "a Sequence or a Graph has env.max_items items");
}

}  // namespace rltrain
