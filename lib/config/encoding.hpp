// Text files as editors, mail and web pages really leave them.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/value.hpp"

namespace rltrain {

/// UTF-8 with "\n" line ends, from UTF-8 or UTF-16, with or without a byte order mark, and any
/// line ends.
std::string decode_text(std::string_view bytes);

inline constexpr std::size_t max_toml_depth = 64;

UsageError nesting_error(const Origin& origin, std::size_t column);

/// The source's text, made safe for the TOML parser: comments lose their non-ASCII bytes, which
/// may be in any encoding. Throws UsageError, naming the cause, for what cannot be TOML: non-ASCII
/// text outside strings (undefined behaviour in toml++ 3.3), a code fence, binary data, or a
/// key of so many parts that the parser would overflow its stack.
std::string screen_toml(const std::shared_ptr<const Source>& source);

}  // namespace rltrain
