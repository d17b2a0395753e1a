#include "store/event_file.hpp"

#include <bit>

#include "base/checksum.hpp"

namespace rltrain {
namespace {

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A protocol buffer, field by field.
class Message {
 public:
  Message& integer(int field, std::uint64_t value) { return tag(field, 0).varint(value); }
  Message& real(int field, double value) { return tag(field, 1).raw(bytes_of(value)); }
  Message& text(int field, std::string_view value) {
    return tag(field, 2).varint(value.size()).raw(value);
  }
  Message& single(int field, float value) { return tag(field, 5).raw(bytes_of(value)); }

  std::string bytes;

 private:
  Message& tag(int field, int wire_type) {
    return varint(static_cast<std::uint64_t>(field << 3 | wire_type));
  }

  Message& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
    return *this;
  }

  Message& raw(std::string_view more) {
    bytes += more;
    return *this;
  }
};

// Field numbers in TensorBoard's event.proto and summary.proto.
constexpr int event_wall_time = 1;
constexpr int event_step = 2;
constexpr int event_file_version = 3;
constexpr int event_summary = 5;
constexpr int summary_value = 1;
constexpr int value_tag = 1;
constexpr int value_simple = 2;

std::string with_checksum(const std::string& bytes) {
  return bytes + bytes_of<std::uint32_t>(std::rotr(crc32c(bytes), 15) + 0xa282ead8U);
}

std::string frame(const Message& event) {
  return with_checksum(bytes_of<std::uint64_t>(event.bytes.size())) + with_checksum(event.bytes);
}

}  // namespace

std::string encode_version_event(double unix_time) {
  return frame(
      Message().real(event_wall_time, unix_time).text(event_file_version, "brain.Event:2"));
}

std::string encode_scalars_event(double unix_time, std::int64_t step, const Value& scalars) {
  Message summary;
  for (const auto& [name, value] : scalars.members()) {
    summary.text(summary_value, Message()
                                    .text(value_tag, name)
                                    .single(value_simple, static_cast<float>(value.number()))
                                    .bytes);
  }
  return frame(Message()
                   .real(event_wall_time, unix_time)
                   .integer(event_step, static_cast<std::uint64_t>(step))
                   .text(event_summary, summary.bytes));
}

}  // namespace rltrain
