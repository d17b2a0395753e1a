// Parses the Python process's answers. That process runs the user's code, so all of it is
// validated.
#pragma once

#include <cstdint>
#include <string_view>

namespace rltrain {

/// A message is a 1-byte kind, an 8-byte payload length, and the payload.
inline constexpr std::size_t message_header_size = 1 + sizeof(std::uint64_t);

/// The size of the whole answer that starts with `header`. Throws Failure for an invalid header.
std::size_t answer_size(std::string_view header);

/// Notices may come before an answer: information, a warning, or that one more copy has closed.
/// Returns whether the complete `message` is a notice.
bool log_if_notice(std::string_view message);

/// The payload of a complete answer. Throws KeyError if the answer reports a config error, and
/// Failure if it reports an exception.
std::string_view answer_payload(std::string_view answer);

/// The descriptor of an empty file in memory, for the arrays that both ends map. Throws Failure.
int make_memory_file();

}  // namespace rltrain
