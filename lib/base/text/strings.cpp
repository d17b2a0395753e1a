#include "base/text/strings.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

namespace rltrain {
namespace {

bool is_plain(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

Names split(std::string_view text, char separator) {
  Names parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += separator;
    text += item;
  }
  return text;
}

std::string abridge(std::span<const std::string> items) {
  constexpr std::size_t shown = 5;
  if (items.size() <= shown + 1) return join(items);
  return join(items.first(shown)) + " and " + std::to_string(items.size() - shown) + " more";
}

std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view word) {
  const std::string wanted = lowercase(word);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].size() == wanted.size() && lowercase(names[i]) == wanted) return i;
  }
  return std::nullopt;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, is_plain);
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
  return pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::string shell_quote(std::string_view word) {
  const auto is_safe = [](char letter) {
    return is_plain(letter) || std::string_view("./=:+,@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return std::string(word);
  return "'" + replace_all(std::string(word), "'", R"('\'')") + "'";
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace rltrain
