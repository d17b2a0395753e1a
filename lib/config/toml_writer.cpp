#include "config/toml_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text/strings.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    escaped += is_control ? fmt::format("\\u{:04x}", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string write_key(std::string_view key) {
  return is_plain_name(key) ? std::string(key) : to_inline_toml(key);
}

std::string write_assignment(const Value::Member& member) {
  return fmt::format("{} = {}", write_key(member.key), to_inline_toml(member.value));
}

bool is_section(const Value& value) { return value.is_table() && !value.members().empty(); }

void write_table(std::string& text, const Value& table, const std::string& path,
                 ShowOrigins origins) {
  const auto& members = table.members();
  if (!path.empty() && !std::ranges::all_of(members, is_section, &Value::Member::value)) {
    text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", path);
  }
  for (const Value::Member& member : members) {
    if (is_section(member.value)) continue;
    text += origins == ShowOrigins::yes
                ? fmt::format("{:<36} # {}\n", write_assignment(member),
                              join(split(describe(member.value.origin), '\n'), " "))
                : write_assignment(member) + "\n";
  }
  for (const auto& [key, value] : members) {
    if (is_section(value)) write_table(text, value, join_key(path, write_key(key)), origins);
  }
}

}  // namespace

std::string to_toml(const Value& table, ShowOrigins origins) {
  std::string text;
  write_table(text, table, "", origins);
  return text;
}

std::string to_inline_toml(const Value& value) {
  if (value.is_bool()) return value.boolean() ? "true" : "false";
  if (value.is_integer()) return std::to_string(value.integer());
  if (value.is_string()) return fmt::format("\"{}\"", escape(value.string()));
  if (value.is_number()) {
    const std::string digits = fmt::format("{}", value.number());
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
  }
  Names parts;
  if (value.is_array()) {
    for (const Value& item : value.items()) parts.push_back(to_inline_toml(item));
    return fmt::format("[{}]", join(parts));
  }
  for (const Value::Member& member : value.members()) parts.push_back(write_assignment(member));
  return parts.empty() ? "{}" : fmt::format("{{ {} }}", join(parts));
}

std::string to_label(const Value& value, int digits) {
  if (value.is_null()) return "";
  if (value.is_string()) return escape(value.string());
  return value.is_number() && !value.is_integer() ? fmt::format("{:.{}g}", value.number(), digits)
                                                  : to_inline_toml(value);
}

int digits_to_tell_apart(const Value& settings) {
  std::set<double> numbers;
  for_each_leaf(settings, [&](const Value& leaf) {
    if (leaf.is_number() && !leaf.is_integer() && std::isfinite(leaf.number()))
      numbers.insert({leaf.number(), std::round(leaf.number())});
  });
  const auto has_twins = [&](int digits) {
    return std::ranges::adjacent_find(numbers, {}, [&](double number) {
             return to_label(number, digits);
           }) != numbers.end();
  };
  int digits = label_digits;
  while (has_twins(digits)) ++digits;
  return digits;
}

}  // namespace rltrain
