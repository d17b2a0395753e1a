#include "base/checksum.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace rltrain {
namespace {

static_assert(std::endian::native == std::endian::little,
              "files are written as they lie in memory");

/// remainders[k][b] belongs to byte b followed by k zero bytes, so eight bytes take one step.
constexpr auto remainders = [] {
  constexpr std::uint32_t polynomial = 0x82f63b78;
  std::array<std::array<std::uint32_t, 256>, 8> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& row : table) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * polynomial);
      row[byte] = crc;
    }
  }
  return table;
}();

}  // namespace

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  std::uint32_t crc = ~so_far;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (std::size_t i = 0; i < 8; ++i) crc ^= remainders[7 - i][(word >> (8 * i)) & 0xff];
  }
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ remainders[0][(crc ^ static_cast<unsigned char>(byte)) & 0xff];
  }
  return ~crc;
}

}  // namespace rltrain
