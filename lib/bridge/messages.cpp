#include "bridge/messages.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "base/bytes.hpp"
#include "base/os/env_log.hpp"
#include "base/text/json.hpp"
#include "config/key_error.hpp"

namespace rltrain {

std::size_t answer_size(std::string_view header) {
  constexpr std::uint64_t largest_payload = std::uint64_t{1} << 33;
  const auto kind = unpack<char>(header);
  const auto size = unpack<std::uint64_t>(header);
  if (std::string_view("kfriwc").find(kind) == std::string_view::npos || size > largest_payload)
    throw Failure("its Python process sent something that is no answer");
  return message_header_size + size;
}

bool log_if_notice(std::string_view message) {
  const char kind = message.front();
  if (kind == 'i') inform_once(std::string(message.substr(message_header_size)));
  if (kind == 'w') warn_once(std::string(message.substr(message_header_size)));
  return kind == 'i' || kind == 'w' || kind == 'c';
}

std::string_view answer_payload(std::string_view answer) {
  const std::string_view payload = answer.substr(message_header_size);
  if (answer.front() == 'k') return payload;
  if (answer.front() == 'f') throw Failure(std::string(payload));
  const Value error = parse_json(payload);
  throw KeyError(error.at("key").string(), error.at("message").string(), error.at("hint").string());
}

int make_memory_file() {
  const int descriptor = ::memfd_create("rltrain", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0) throw Failure(std::string("cannot share memory: ") + std::strerror(errno));
  return descriptor;
}

}  // namespace rltrain
