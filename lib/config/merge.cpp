#include "config/merge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"
#include "config/layers.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

bool matches(std::string_view pattern, std::string_view path) {
  return std::ranges::equal(split(pattern, '.'), split(path, '.'),
                            [](const std::string& wanted, const std::string& key) {
                              return wanted == "*" || wanted == key;
                            });
}

std::string normalized(const Value& value) {
  return value.is_string() ? lowercase(trim(value.string())) : to_inline_toml(value);
}

bool changes(const Value& base, const Value& layer, std::string_view key) {
  const Value* before = base.find(key);
  const Value* after = layer.find(key);
  return before != nullptr && after != nullptr && normalized(*before) != normalized(*after);
}

/// When `layer` changes the kind, drops the inherited keys that only other kinds take. A key that
/// no kind takes stays, to be reported as unknown.
void drop_foreign_keys(Value& base, const Value& layer, const Family& family) {
  const Value* kind = layer.find("kind");
  if (kind == nullptr || (base.find("kind") != nullptr && !changes(base, layer, "kind"))) return;
  std::erase_if(base.members(), [&](const Value::Member& member) {
    const Names owners = family.kinds_with(member.key);
    return !owners.empty() && !find_name(owners, normalized(*kind));
  });
}

void drop_excluded(Value& base, const Value& layer, const std::string& path,
                   const Names& exclusive_keys) {
  for (const std::string& winner : exclusive_keys) {
    if (layer.find(winner) == nullptr) continue;
    for (const std::string& other : exclusive_keys) {
      if (other == winner) continue;
      if (const Value* both = layer.find(other)) {
        throw error_at(both->origin, both->origin.key_column,
                       fmt::format("'{}' and '{}' cannot both be set", join_key(path, winner),
                                   join_key(path, other)),
                       "keep one of them");
      }
      base.erase(other);
    }
  }
}

void drop_restarted_schedule(Value& base, const Value& layer) {
  const Value* from = layer.find("from");
  if (from == nullptr || from->is_table()) return;
  base.erase("then");
  if (layer.find("then") != nullptr) base.members().clear();
}

}  // namespace

bool sets_items(const Value& base, const Value& layer) {
  const auto is_index = [](const Value::Member& member) {
    return as_index(member.key).has_value();
  };
  return base.is_array() && layer.is_table() && !layer.members().empty() &&
         std::ranges::all_of(layer.members(), is_index);
}

Value& item_for(Value& array, const Value::Member& member, const std::string& path) {
  if (Value* item = array.find_path(member.key)) return *item;
  const Origin& origin = member.value.origin;
  throw error_at(origin, origin.key_column, fmt::format("'{}' has no item {}", path, member.key),
                 fmt::format("it has {}, counted from 0", array.items().size()));
}

void Merger::merge(Value& base, const Value& layer, const std::string& path) {
  if (const Value* keys = layer.find("unset")) unset(base, *keys, path);
  for (const MergeRule& rule : rules_) {
    if (!matches(rule.path, path)) continue;
    drop_dependent(base, layer, path, rule);
    drop_schedules(base, layer, path, rule);
    drop_excluded(base, layer, path, rule.exclusive_keys);
    if (rule.family != nullptr) drop_foreign_keys(base, layer, *rule.family);
    if (rule.is_schedule) drop_restarted_schedule(base, layer);
  }
  for (const auto& [key, value] : layer.members()) {
    if (key == "unset") continue;
    if (!value.is_table()) {
      base.set(key, value);
      continue;
    }
    Value* held = base.find(key);
    if (held != nullptr && sets_items(*held, value)) {
      merge_items(*held, value, join_key(path, key));
      continue;
    }
    if (held == nullptr || !held->is_table()) held = &base.set(key, Value::table());
    held->origin = value.origin;
    merge(*held, value, join_key(path, key));
  }
}

void Merger::merge_items(Value& base, const Value& layer, const std::string& path) {
  // As a table, the items merge like any other keys.
  Value items = Value::table();
  for (const Value::Member& member : layer.members()) {
    Value& item = items.set(member.key, item_for(base, member, path));
    for (const MergeRule& rule : rules_) {
      if (!rule.shorthand.empty() && item.is_string() && member.value.is_table() &&
          matches(rule.path, join_key(path, member.key)))
        item = Value::table({{rule.shorthand, item}});
    }
  }
  merge(items, layer, path);
  for (const Value::Member& member : items.members()) item_for(base, member, path) = member.value;
  base.origin = layer.origin;
}

void Merger::drop_schedules(Value& base, const Value& layer, const std::string& path,
                            const MergeRule& rule) {
  const Value* set = layer.find(rule.dependent);
  for (const std::string& name : rule.schedules) {
    Value* inherited = base.find(name);
    if (set == nullptr || !set->is_table() || inherited == nullptr || !inherited->is_table())
      continue;
    for (const auto& [key, value] : flatten(*set)) {
      Value nested = nest_keys(*inherited);
      if (nested.find_path(key) == nullptr) continue;
      unset(nested, key, path);
      *inherited = std::move(nested);
      notices_.push_back(fmt::format(
          "{} sets {}, so the inherited {} is dropped", describe(value.origin),
          join_key(path, rule.dependent + "." + key), join_key(path, join_key(name, key))));
    }
  }
}

void Merger::unset(Value& base, const Value& keys, const std::string& path) {
  for (const Value& key : keys.is_array() ? keys.items() : Value::Array{keys}) {
    if (!key.is_string()) {
      throw error_at(key.origin, key.origin.value_column, "'unset' must be a list of keys",
                     "as in unset = [\"eval.target\"]");
    }
    const std::string_view name = key.string();
    const std::size_t dot = name.rfind('.');
    Value* table = dot == std::string_view::npos ? &base : base.find_path(name.substr(0, dot));
    if (table == nullptr || !table->is_table() || !table->erase(name.substr(dot + 1))) {
      unmatched_unsets_.push_back({join_key(path, name), key});
    }
  }
}

void Merger::drop_dependent(Value& base, const Value& layer, const std::string& path,
                            const MergeRule& rule) {
  for (const std::string& owner : rule.owners) {
    const Value* inherited = base.find(rule.dependent);
    if (inherited == nullptr || !changes(base, layer, owner)) continue;
    if (*inherited != Value::table()) {
      notices_.push_back(fmt::format("{} changes {}, so the inherited {} are dropped",
                                     describe(layer.at(owner).origin), join_key(path, owner),
                                     join_key(path, rule.dependent)));
    }
    base.erase(rule.dependent);
  }
}

}  // namespace rltrain
