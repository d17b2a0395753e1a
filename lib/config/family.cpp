#include "config/family.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"

namespace rltrain {

void KindOptions::declare(Fields& fields) {
  fields.add({.key = "kind",
              .type = "string",
              .help = "",
              .read = [](const Setting&) {},  // Family::choose has read it.
              .write = [this] { return Value(kind); }});
  declare_keys(fields);
}

Names Family::names() const {
  Names names;
  for (const Kind& kind : kinds) names.push_back(kind.name);
  return names;
}

std::shared_ptr<KindOptions> Family::make(std::size_t position) const {
  auto options = kinds.at(position).make();
  options->kind = kinds[position].name;
  return options;
}

Names Family::kinds_with(std::string_view key) const {
  Names owners;
  for (const Kind& kind : kinds) {
    const Names keys = Fields(*kind.make()).keys();
    if (std::ranges::find(keys, key) != keys.end()) owners.push_back(kind.name);
  }
  return owners;
}

std::shared_ptr<KindOptions> Family::choose(const Value& table, const std::string& path) const {
  const Value* name = table.find("kind");
  return make(name != nullptr ? decode_choice({*name, join_key(path, "kind")}, names()) : 0);
}

std::shared_ptr<KindOptions> Family::read(const Value& table, const std::string& path) const {
  if (table.is_string() && find_name(names(), table.string()))
    Setting{table, path}.refuse("a table",
                                fmt::format("write {}.kind = \"{}\"", path, table.string()));
  auto options = choose(table, path);
  try {
    read_options(*options, table, path);
  } catch (KeyError& error) {
    if (error.reason != KeyError::Reason::unknown_key) throw;
    const Names owners = kinds_with(error.key.substr(path.size() + 1));
    if (!owners.empty()) {
      error.hint =
          fmt::format("kind '{}' does not take it; it belongs to {}", options->kind, join(owners));
    }
    throw;
  }
  return options;
}

}  // namespace rltrain
