#include "config/toml_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text/encoding.hpp"
#include "base/text/quantities.hpp"
#include "config/key_error.hpp"
#include "config/toml_diagnosis.hpp"
#include "config/toml_library.hpp"
#include "config/toml_screen.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;
constexpr std::size_t max_keys = 10'000;

Value convert(const toml::node& node, const Origin& origin, std::size_t depth);

Value convert_table(const toml::table& table, const Origin& origin, std::size_t depth) {
  if (table.size() > max_keys) {
    throw UsageError(fmt::format("{} has a table with more than {} keys", origin.source->name,
                                 format_count(max_keys)));
  }
  Value converted = Value::table();
  for (const auto& [key, node] : table) {
    const toml::source_position at = key.source().begin;
    const Origin member{origin.source, at.line, at.column, node.source().begin.column};
    converted.members().push_back({std::string(key.str()), convert(node, member, depth + 1)});
  }
  std::ranges::sort(converted.members(), {}, [](const Value::Member& member) {
    return std::tuple(member.value.origin.line, member.value.origin.key_column);
  });
  return converted;
}

Value convert_content(const toml::node& node, const Origin& origin, std::size_t depth) {
  if (const auto* table = node.as_table()) return convert_table(*table, origin, depth);
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* array = node.as_array()) {
    Value::Array items;
    for (const toml::node& item : *array) {
      const toml::source_position at = item.source().begin;
      items.push_back(convert(item, {origin.source, at.line, at.column, at.column}, depth + 1));
    }
    return items;
  }
  throw error_at(origin, origin.value_column, "no key takes a date or a time",
                 "put it in quotes to make it a string");
}

Value convert(const toml::node& node, const Origin& origin, std::size_t depth) {
  if (depth > max_toml_depth) throw nesting_error(origin, origin.key_column);
  Value value = convert_content(node, origin, depth);
  value.origin = origin;
  return value;
}

}  // namespace

Value parse_toml(Source source) {
  const auto shared = std::make_shared<const Source>(std::move(source));
  const std::string text = screen_toml(shared);
  try {
    return convert(toml::parse(text), {shared}, 0);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    throw diagnose_toml({shared, at.line}, at.column, error.description());
  }
}

std::string read_config_text(const Path& path) try {
  return decode_text(read_file(path, max_file_bytes));
} catch (const Failure& failure) {
  throw UsageError(failure.what());
}

Value read_toml_file(const Path& path, const Path& stands_in_for) {
  Value table = parse_toml({.name = path.string(),
                            .text = read_config_text(path),
                            .directory = std::filesystem::absolute(path).parent_path(),
                            .stands_in_for = stands_in_for});
  if (table.members().empty()) {
    throw UsageError(fmt::format("{} is empty: it sets no key", path.string()));
  }
  return table;
}

}  // namespace rltrain
