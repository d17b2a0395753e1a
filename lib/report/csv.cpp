#include "report/csv.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/strings.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

std::string cell(const Value& value) {
  if (value.is_null() || (value.is_number() && !std::isfinite(value.number()))) return "";
  if (value.is_number() || value.is_bool()) return to_inline_toml(value);
  std::string text = value.is_string() ? value.string() : to_inline_toml(value);
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  // Some spreadsheets split on ';'.
  return text.find_first_of(",;\"\t\r\n") == std::string::npos
             ? text
             : '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace

std::string to_csv(const Value::Array& rows) {
  Names keys;
  for (const Value& row : rows) {
    for (const Value::Member& member : row.members()) {
      if (std::ranges::find(keys, member.key) == keys.end()) keys.push_back(member.key);
    }
  }
  const auto line = [&](const auto& value_of) {
    Names cells;
    for (const std::string& key : keys) cells.push_back(cell(value_of(key)));
    return join(cells, ",") + "\n";
  };
  std::string text = line([](const std::string& key) { return Value(key); });
  for (const Value& row : rows) {
    text += line(
        [&](const std::string& key) { return row.find(key) != nullptr ? row.at(key) : Value(); });
  }
  return text;
}

}  // namespace rltrain
