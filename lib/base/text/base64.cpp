#include "base/text/base64.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>

#include "base/error.hpp"

namespace rltrain {
namespace {

constexpr std::string_view base64_alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text;
  std::uint32_t bits = 0, held = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<std::uint8_t>(byte);
    for (held += 8; held >= 6;) text += base64_alphabet[bits >> (held -= 6) & 63];
  }
  if (held > 0) text += base64_alphabet[bits << (6 - held) & 63];
  return text;
}

std::string decode_base64(std::string_view text) {
  static constexpr std::array<int, 256> digits = [] {
    std::array<int, 256> table{};
    table.fill(-1);
    for (int digit = 0; digit < 64; ++digit)
      table[static_cast<std::uint8_t>(base64_alphabet[digit])] = digit;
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

}  // namespace rltrain
