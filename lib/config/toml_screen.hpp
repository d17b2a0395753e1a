// What must not reach the TOML parser.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/value.hpp"

namespace rltrain {

inline constexpr std::size_t max_toml_depth = 64;

UsageError nesting_error(const Origin& origin, std::size_t column);

/// The source's text, made safe for the TOML parser: comments lose their non-ASCII bytes, which
/// may be in any encoding. Throws UsageError, naming the cause, for what cannot be TOML: non-ASCII
/// text outside strings, a code fence, binary data, or a key of so many parts that the parser would
/// overflow its stack.
std::string screen_toml(const std::shared_ptr<const Source>& source);

}  // namespace rltrain
