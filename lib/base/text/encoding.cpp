#include "base/text/encoding.hpp"

#include <iconv.h>

#include <cerrno>

#include "base/error.hpp"

namespace rltrain {
namespace {

/// `encoding` is iconv's name for one byte order of UTF-16.
std::string from_utf16(std::string_view bytes, const char* encoding) {
  std::string text(bytes.size() / 2 * 3, '\0');
  const iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1))
    throw Failure(std::string("this system's iconv cannot read ") + encoding);
  char *in = const_cast<char*>(bytes.data()), *out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  while (iconv(converter, &in, &in_left, &out, &out_left) != 0 && errno == EILSEQ) {
    // An unpaired surrogate becomes invalid UTF-8: harmless in a comment, an error in a value.
    in += 2;
    in_left -= 2;
    *out++ = '\xff';
    --out_left;
  }
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

std::string to_utf8(std::string_view bytes) {
  // Without a byte-order mark, UTF-16 shows in the zero byte of its first, ASCII, character.
  if (bytes.starts_with("\xff\xfe") || bytes.substr(0, 2).find('\0') == 1)
    return from_utf16(bytes, "UTF-16LE");
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0))
    return from_utf16(bytes, "UTF-16BE");
  return std::string(bytes);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  const std::string utf8 = to_utf8(bytes);
  std::string_view rest = utf8;
  while (rest.starts_with("\ufeff")) rest.remove_prefix(3);
  if (rest.ends_with('\x1a')) rest.remove_suffix(1);  // DOS's end-of-file mark.
  std::string text;
  for (std::size_t at = 0; at < rest.size(); ++at) {
    if (!rest.substr(at).starts_with("\r\n")) text += rest[at] == '\r' ? '\n' : rest[at];
  }
  return text;
}

}  // namespace rltrain
