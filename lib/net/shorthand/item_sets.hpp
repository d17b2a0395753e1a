// Which parts of an observation are sets, from the config and from the spaces.
#pragma once

#include "config/fields.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// The keys of [network] that describe sets and their encoder.
struct ItemOptions {
  std::optional<Names> items;
  std::optional<Value> masks;
  std::optional<std::size_t> size, layers, first_action;
  std::optional<bool> positions, scores;

  void declare(Fields& fields);
};

/// Its parts go by their full names. An empty name is a part that the set lacks.
struct ItemSet {
  std::size_t count;
  Names features;       // Each is [count] or [count, W].
  std::string mask{};   // [count]
  std::string pairs{};  // [count, count]: which items each item attends to.
  std::string edges{};  // [count, count, E]: each pair's features.

  bool has(const std::string& part) const;
};

/// The sets that `network.items` names, and then the padded Sequence and Graph spaces. Throws
/// KeyError.
std::vector<ItemSet> find_item_sets(const ItemOptions& options, const Spaces& spaces);

/// The index of the set whose items the action chooses among, if there is one. Throws KeyError.
std::optional<std::size_t> find_chosen_set(const ItemOptions& options, const Spaces& spaces,
                                           const std::vector<ItemSet>& sets);

}  // namespace rltrain
