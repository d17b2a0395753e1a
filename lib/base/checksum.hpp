#pragma once

#include <cstdint>
#include <string_view>

namespace rltrain {

/// CRC-32C (Castagnoli) of `bytes`. To continue an earlier checksum, pass it as `so_far`.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

}  // namespace rltrain
