#include "env/navigation/base64.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>

#include "base/error.hpp"

namespace rltrain::navigation {

std::string decode_base64(std::string_view text) {
  static constexpr std::array<int, 256> digits = [] {
    constexpr std::string_view alphabet =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<int, 256> table{};
    table.fill(-1);
    for (int digit = 0; digit < 64; ++digit)
      table[static_cast<std::uint8_t>(alphabet[digit])] = digit;
    return table;
  }();
  while (text.ends_with('=')) text.remove_suffix(1);
  std::string bytes;
  bytes.reserve(text.size() * 3 / 4);
  std::uint32_t bits = 0;
  for (std::size_t i = 0, held = 0; i < text.size(); ++i) {
    const int digit = digits[static_cast<std::uint8_t>(text[i])];
    if (digit < 0) throw Failure(fmt::format("character {} of the base64 is not base64", i + 1));
    bits = bits << 6 | static_cast<std::uint32_t>(digit);
    if ((held += 6) >= 8) bytes += static_cast<char>(bits >> (held -= 8));
  }
  return bytes;
}

}  // namespace rltrain::navigation
