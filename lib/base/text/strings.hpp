// Splitting, joining and comparing strings.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rltrain {

using Names = std::vector<std::string>;

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
Names split(std::string_view text, char separator);
std::string join(std::span<const std::string> items, std::string_view separator = ", ");

/// Like `join`, but for many items only the first few, and how many more there are.
std::string abridge(std::span<const std::string> items);

/// The position in `names` of `word`, in any case.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view word);

/// Whether `name` is made of letters, digits, '_' and '-', as a bare TOML key is.
bool is_plain_name(std::string_view name);

/// Whether `name` is `pattern`, or fits it as a shell's wildcard pattern.
bool matches_pattern(const std::string& pattern, const std::string& name);

/// `word` as one argument of a POSIX shell.
std::string shell_quote(std::string_view word);

/// `text` with every `from` replaced.
std::string replace_all(std::string text, std::string_view from, std::string_view to);

}  // namespace rltrain
