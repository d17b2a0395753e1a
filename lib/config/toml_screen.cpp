#include "config/toml_screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

struct Intruder {
  std::string_view text;
  std::string_view name;
  std::string_view remedy;
};

constexpr std::string_view straighten = "use straight quotes: \"";
constexpr std::string_view respace = "replace it with an ordinary space";
constexpr std::string_view use_hyphen = "use a plain '-'";
constexpr std::array<Intruder, 14> intruders{{
    {"```", "a Markdown code fence", "delete this line"},
    {"\u201c", "a curly quote", straighten},
    {"\u201d", "a curly quote", straighten},
    {"\u201e", "a curly quote", straighten},
    {"\u2018", "a curly quote", straighten},
    {"\u2019", "a curly quote", straighten},
    {"\u00a0", "a no-break space", respace},
    {"\u202f", "a no-break space", respace},
    {"\u3000", "a full-width space", respace},
    {"\u200b", "an invisible zero-width space", "delete it"},
    {"\ufeff", "an invisible byte order mark", "delete it"},
    {"\u2212", "a typographic minus sign", use_hyphen},
    {"\u2013", "a dash", use_hyphen},
    {"\u2014", "a dash", use_hyphen},
}};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

[[noreturn]] void refuse(const std::shared_ptr<const Source>& source, std::size_t at,
                         std::string_view message, std::string_view remedy) {
  const std::string_view before = std::string_view(source->text).substr(0, at);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  const Origin origin{source, static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1};
  throw error_at(origin,
                 static_cast<std::size_t>(std::ranges::count_if(line, starts_character)) + 1,
                 message, remedy);
}

/// The position after the string that opens at `at`; for an unclosed one, where it had to close.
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

std::string screen_toml(const std::shared_ptr<const Source>& source) {
  std::string text = source->text;
  if (text.find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{} holds binary data, not TOML text", source->name));
  }
  for (std::size_t at = 0, dots = 0; at < text.size();) {
    if (text[at] == '"' || text[at] == '\'') {
      at = skip_string(text, at);
    } else if (text[at] == '#') {
      for (; at < text.size() && text[at] != '\n'; ++at)
        text[at] = is_ascii(text[at]) ? text[at] : '?';
    } else if (is_ascii(text[at]) && text[at] != '`') {
      if (std::string_view("=,\n").find(text[at]) != std::string_view::npos) dots = 0;
      if (text[at++] == '.' && ++dots > max_toml_depth)
        throw nesting_error(
            {source, 1 + static_cast<std::size_t>(std::count(&text[0], &text[at], '\n'))}, 1);
    } else {
      for (const Intruder& intruder : intruders) {
        if (!std::string_view(text).substr(at).starts_with(intruder.text)) continue;
        refuse(source, at, fmt::format("{} is not TOML", intruder.name), intruder.remedy);
      }
      refuse(source, at, "this character is allowed only in a string or a comment",
             "retype it, or put the text in straight quotes");
    }
  }
  return text;
}

}  // namespace rltrain
