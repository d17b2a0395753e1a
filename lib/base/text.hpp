// Comparing and formatting text for people.
#pragma once

#include <cstdint>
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

/// The position in `names` of `word`, in any case.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view word);

/// The name that someone who wrote `word` most likely meant, if any is near.
std::optional<std::string> closest_name(std::span<const std::string> names, std::string_view word);

/// "did you mean 'b'? choose from a, b, c"
std::string offer_names(std::span<const std::string> names, std::string_view word);

/// Whether `name` is made of letters, digits, '_' and '-', as a bare TOML key is.
bool is_plain_name(std::string_view name);

/// `word` as one argument of a POSIX shell.
std::string shell_quote(std::string_view word);

/// `text` with every `from` replaced.
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// To four significant digits.
double rounded(double value);

std::string format_score(double score);        // 499.5, 0.875
std::string format_count(std::int64_t count);  // 1,234,567
std::string format_bytes(double bytes);        // 1.5 GB
std::string format_duration(double seconds);   // 0.42 s, 3 min 20 s

}  // namespace rltrain
