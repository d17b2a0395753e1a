#include "config/toml_screen.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// The position after the string that opens at `at`. An unclosed string ends where it should have.
std::size_t skip_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const bool multiline = text.substr(at).starts_with(triple);
  for (at += multiline ? 3 : 1; at < text.size(); ++at) {
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (multiline && text.substr(at).starts_with(triple)) {
      return std::min(text.find_first_not_of(quote, at), text.size());
    } else if (!multiline && (text[at] == quote || text[at] == '\n')) {
      return at + 1;
    }
  }
  return text.size();
}

}  // namespace

UsageError nesting_error(const Origin& origin, std::size_t column) {
  return error_at(origin, column, fmt::format("this is nested more than {} deep", max_toml_depth),
                  "");
}

std::string mask_strings_and_comments(std::string_view text) {
  std::string masked(text);
  for (std::size_t at = 0; (at = text.find_first_of("\"'#", at)) != std::string_view::npos;) {
    const bool is_comment = text[at] == '#';
    const std::size_t end =
        is_comment ? std::min(text.find('\n', at), text.size()) : skip_string(text, at);
    while (at < end) masked[at++] = is_comment ? '#' : '"';
  }
  return masked;
}

std::string screen_toml(const std::shared_ptr<const Source>& source) {
  std::string text = source->text;
  const std::string masked = mask_strings_and_comments(text);
  for (std::size_t at = 0, line = 1, dots = 0; at < text.size(); ++at) {
    if (text[at] == '\n') ++line;
    if (masked[at] == '#' && static_cast<unsigned char>(text[at]) >= 0x80) text[at] = '?';
    if (masked[at] == '=' || masked[at] == ',' || masked[at] == '\n') dots = 0;
    if (masked[at] == '.' && ++dots > max_toml_depth) throw nesting_error({source, line}, 1);
  }
  return text;
}

}  // namespace rltrain
