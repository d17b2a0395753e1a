// Works around two limits of toml++: it rejects a comment that is not UTF-8, and it overflows the
// stack on a dotted key with very many parts. It limits nested arrays and inline tables itself.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/value.hpp"

namespace rltrain {

inline constexpr std::size_t max_toml_depth = 64;

UsageError nesting_error(const Origin& origin, std::size_t column);

/// `text` with every byte of a string replaced by '"', and every byte of a comment by '#'.
std::string mask_strings_and_comments(std::string_view text);

/// The source's text, with '?' for each non-ASCII byte in a comment. Throws UsageError for a key
/// with more than `max_toml_depth` dots.
std::string screen_toml(const std::shared_ptr<const Source>& source);

}  // namespace rltrain
