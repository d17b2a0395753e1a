#include "config/key_error.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/strings.hpp"

namespace rltrain {
namespace {

/// A line that is safe to print, with one column for each character.
std::string excerpt(const Source& source, std::size_t line) {
  constexpr std::size_t longest = 200;
  const Names lines = split(source.text, '\n');
  std::string text = line >= 1 && line <= lines.size() ? lines[line - 1].substr(0, longest) : "";
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

}  // namespace

UsageError error_at(const Origin& origin, std::size_t column, std::string_view message,
                    std::string_view hint) {
  const std::string advice = hint.empty() ? "" : fmt::format("\n  {}", hint);
  if (!origin.source) return UsageError(fmt::format("{}{}", message, advice));
  const Source& source = *origin.source;
  if (!source.is_file) return UsageError(fmt::format("{}: {}{}", source.name, message, advice));

  const std::string number = std::to_string(origin.line);
  const std::string text = excerpt(source, origin.line);
  const std::size_t indent = std::clamp<std::size_t>(column, 1, text.size() + 1) - 1;
  return UsageError(fmt::format("{}:{}:{}: {}\n  {} | {}\n  {} | {}^{}{}", source.name, number,
                                column, message, number, text, std::string(number.size(), ' '),
                                std::string(indent, ' '), hint.empty() ? "" : " ", hint));
}

UsageError locate(const KeyError& error, const Value& tree) {
  for (std::string_view key = error.key;; key = key.substr(0, key.rfind('.'))) {
    const Value* value = tree.find_path(key);
    if (value != nullptr && value->origin.source) {
      const Origin& origin = value->origin;
      const bool at_value = key == error.key && error.reason == KeyError::Reason::value;
      return error_at(origin, at_value ? origin.value_column : origin.key_column, error.what(),
                      error.hint);
    }
    if (key.find('.') == std::string_view::npos) return error_at({}, 0, error.what(), error.hint);
  }
}

std::string describe(const Origin& origin) {
  if (!origin.source) return "default";
  if (!origin.source->is_file) return origin.source->name;
  return fmt::format("{}:{}", origin.source->name, origin.line);
}

}  // namespace rltrain
