#pragma once

#include <string>
#include <string_view>

namespace rltrain {

/// RFC 4648, with or without padding. Throws Failure for any other character.
std::string decode_base64(std::string_view text);
/// Without padding.
std::string encode_base64(std::string_view bytes);

}  // namespace rltrain
