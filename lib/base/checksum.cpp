#include "base/checksum.hpp"

#include <isa-l/crc.h>

namespace rltrain {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  // ISA-L takes the length as an int, and leaves the initial and final inversion to the caller.
  constexpr std::size_t max_chunk = 1 << 30;
  std::uint32_t crc = ~so_far;
  for (std::size_t at = 0; at < bytes.size(); at += max_chunk) {
    const std::string_view chunk = bytes.substr(at, max_chunk);
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(chunk.data())),
                      static_cast<int>(chunk.size()), crc);
  }
  return ~crc;
}

}  // namespace rltrain
