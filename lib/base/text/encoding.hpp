// Text files as editors, mail and web pages really leave them.
#pragma once

#include <string>
#include <string_view>

namespace rltrain {

/// UTF-8 with "\n" line ends, from UTF-8 or UTF-16, with or without a byte order mark, and any
/// line ends.
std::string decode_text(std::string_view bytes);

}  // namespace rltrain
