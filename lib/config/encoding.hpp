// Text files as editors, mail and web pages really leave them.
#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rltrain {

/// UTF-8 with "\n" line ends, from UTF-8 or UTF-16, with or without a byte order mark, and any
/// line ends.
std::string decode_text(std::string_view bytes);

/// The source's text, made safe for the TOML parser: comments lose their non-ASCII bytes, which
/// may be in any encoding. Throws UsageError, naming the cause, for what cannot be TOML: non-ASCII
/// text outside strings (undefined behaviour in toml++ 3.3), a code fence, or binary data.
std::string screen_toml(const std::shared_ptr<const Source>& source);

}  // namespace rltrain
