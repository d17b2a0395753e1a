// Decodes text files, however an editor saved them.
#pragma once

#include <string>
#include <string_view>

namespace rltrain {

/// Converts UTF-8 or UTF-16, with or without a byte-order mark and with any line ends, to UTF-8
/// with "\n" line ends. Invalid UTF-8 passes through unchanged.
std::string decode_text(std::string_view bytes);

}  // namespace rltrain
