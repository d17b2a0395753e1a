#pragma once

#include <cstdint>
#include <string_view>

namespace rltrain {

/// CRC-32C (Castagnoli) of `bytes`, or of earlier bytes with checksum `so_far` followed by these.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

}  // namespace rltrain
