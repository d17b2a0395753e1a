#include "config/toml_diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text/strings.hpp"
#include "config/key_error.hpp"
#include "config/toml_screen.hpp"

namespace rltrain {
namespace {

/// Text that word processors and web pages put into a pasted config.
struct Lookalike {
  std::string_view text;
  std::string_view name;
  std::string_view hint;
};

constexpr std::string_view straighten = "use straight quotes: \"";
constexpr std::string_view respace = "replace it with an ordinary space";
constexpr std::string_view use_hyphen = "use a plain '-'";
constexpr std::array<Lookalike, 14> lookalikes{{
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

/// The error for a character at byte `at` that TOML allows only in strings and comments.
UsageError stray_character_error(const std::shared_ptr<const Source>& source, std::size_t at) {
  const std::string_view text = source->text;
  const std::string_view before = text.substr(0, at);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  const Origin origin{source, static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1};
  const auto column = static_cast<std::size_t>(std::ranges::count_if(line, starts_character)) + 1;
  for (const Lookalike& lookalike : lookalikes) {
    if (text.substr(at).starts_with(lookalike.text))
      return error_at(origin, column, fmt::format("{} is not TOML", lookalike.name),
                      lookalike.hint);
  }
  return error_at(origin, column, "this character is allowed only in a string or a comment",
                  "retype it, or put the text in straight quotes");
}

/// The likely cause of a syntax error on `line`.
std::string hint_for(std::string_view line) {
  if (line.find("\u201d") != std::string_view::npos ||
      line.find("\u2019") != std::string_view::npos) {
    return "a curly quote does not end a string: use straight quotes";
  }
  line = line.substr(0, line.find('#'));
  const std::size_t equals = line.rfind('=');
  if (equals == std::string_view::npos) {
    return line.find(':') != std::string_view::npos ? "write key = value, not key: value" : "";
  }
  if (const std::string_view key = line.substr(0, line.find_first_of("=\"'"));
      key.find('*') != std::string_view::npos)
    return "a key with * needs quotes around that part: a.\"*\".b";
  const std::string_view value = trim(line.substr(equals + 1));
  if (value.empty()) return "the value is missing";
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const std::size_t comma = value.find(',');
  if (value[0] != '[' && comma > 0 && comma < value.size() - 1 && is_digit(value[comma - 1]) &&
      is_digit(value[comma + 1])) {
    return "no decimal comma or thousands separator: write 0.99 and 500_000";
  }
  const std::string lower = lowercase(value);
  if (lower == "true" || lower == "false") return fmt::format("write {} in lower case", lower);
  if (value[0] == '.') return fmt::format("a number starts with a digit: 0{}", value);
  if (std::isalpha(static_cast<unsigned char>(value[0])) != 0) {
    return fmt::format("a string needs quotes: \"{}\"", value);
  }
  return "";
}

}  // namespace

UsageError diagnose_toml(const Origin& origin, std::size_t column, std::string_view description) {
  const Source& source = *origin.source;
  if (source.text.find('\0') != std::string::npos)
    return UsageError(fmt::format("{} holds binary data, not TOML text", source.name));

  const std::string masked = mask_strings_and_comments(source.text);
  const auto stray =
      std::ranges::find_if(masked, [](unsigned char byte) { return byte >= 0x80 || byte == '`'; });
  if (stray != masked.end())
    return stray_character_error(origin.source, static_cast<std::size_t>(stray - masked.begin()));

  const Names lines = split(screen_toml(origin.source), '\n');
  const bool has_line = origin.line >= 1 && origin.line <= lines.size();
  return error_at(origin, column, fmt::format("not valid TOML: {}", description),
                  has_line ? hint_for(lines[origin.line - 1]) : "");
}

}  // namespace rltrain
