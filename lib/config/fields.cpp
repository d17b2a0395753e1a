#include "config/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

void refuse_unknown_keys(const Fields& fields, const Value& table, const std::string& path) {
  const Names keys = fields.keys();
  for (const Value::Member& member : table.members()) {
    if (std::ranges::find(keys, member.key) != keys.end()) continue;
    const auto closest = closest_name(keys, member.key);
    const std::string key = join_key(path, member.key);
    throw KeyError(key, fmt::format("unknown key '{}'", key),
                   closest
                       ? fmt::format("did you mean '{}'? `rltrain list` shows every key", *closest)
                       : "the keys here are " + join(keys),
                   KeyError::Reason::unknown_key);
  }
}

}  // namespace

Field& Field::at_least(double limit) {
  bounds.low = {limit, true};
  return *this;
}

Field& Field::above(double limit) {
  bounds.low = {limit, false};
  return *this;
}

Field& Field::at_most(double limit) {
  bounds.high = {limit, true};
  return *this;
}

Field& Field::below(double limit) {
  bounds.high = {limit, false};
  return *this;
}

Field& Field::required() {
  is_required = true;
  return *this;
}

Field& Fields::section(std::string key, Options& options, std::string help) {
  return add(
      {.key = std::move(key),
       .type = "table",
       .help = std::move(help),
       .read = [&options](
                   const Setting& setting) { read_options(options, setting.value, setting.key); },
       .write = [&options] { return write_options(options); },
       .is_section = true});
}

Names Fields::keys() const {
  Names keys;
  for (const Field& field : fields_) keys.push_back(field.key);
  return keys;
}

void read_options(Options& options, const Value& table, const std::string& path) {
  if (!table.is_table()) Setting{table, path}.refuse("a table");
  const Fields fields(options);
  refuse_unknown_keys(fields, table, path);
  for (const Field& field : fields) {
    const std::string key = join_key(path, field.key);
    if (const Value* value = table.find(field.key)) {
      field.read({*value, key, field.bounds});
    } else if (field.is_section) {
      field.read({Value::table(), key});
    } else if (field.is_required) {
      throw KeyError(key, fmt::format("'{}' is missing", key),
                     fmt::format("{} ({})", field.help, field.type));
    }
  }
  options.validate(path);
}

Value write_options(Options& options) {
  Value table = Value::table();
  for (const Field& field : Fields(options)) table.set(field.key, field.write());
  return table;
}

Value drop_unset(Value tree) {
  if (!tree.is_table()) return tree;
  std::erase_if(tree.members(), [](const Value::Member& member) { return member.value.is_null(); });
  for (Value::Member& member : tree.members()) member.value = drop_unset(std::move(member.value));
  return tree;
}

}  // namespace rltrain
