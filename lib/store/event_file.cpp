#include "store/event_file.hpp"

#include <bit>
#include <cmath>

#include "base/bytes.hpp"
#include "base/checksum.hpp"
#include "config/toml_writer.hpp"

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
  Message& inner(int field, const Message& message) { return text(field, message.bytes); }
  Message& reals(int field, std::span<const double> values) {
    return text(field, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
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

// Field numbers in TensorBoard's event.proto, summary.proto, histogram.proto and the HParams
// plug-in's plugin_data.proto, and in protobuf's struct.proto.
enum {
  event_wall_time = 1,
  event_step,
  event_file_version,
  event_summary = 5,
  event_session_log = 7
};
enum { session_status = 1, status_start = 1 };
enum { summary_value = 1 };
enum { value_tag = 1, value_simple, value_histogram = 5, value_metadata = 9 };
enum {
  histogram_min = 1,
  histogram_max,
  histogram_count,
  histogram_sum,
  histogram_squares,
  histogram_edges,
  histogram_buckets
};
enum { metadata_plugin = 1 };
enum { plugin_name = 1, plugin_content };
enum { content_session_start = 3 };
enum { session_hyperparameters = 1, session_start_time = 5 };
enum { entry_key = 1, entry_value };
enum { setting_number = 2, setting_string, setting_boolean };

std::string with_checksum(const std::string& bytes) {
  return bytes + bytes_of<std::uint32_t>(std::rotr(crc32c(bytes), 15) + 0xa282ead8U);
}

std::string frame(const Message& event) {
  return with_checksum(bytes_of<std::uint64_t>(event.bytes.size())) + with_checksum(event.bytes);
}

std::string summary_event(double unix_time, std::int64_t step, const Message& summary) {
  return frame(Message()
                   .real(event_wall_time, unix_time)
                   .integer(event_step, static_cast<std::uint64_t>(step))
                   .inner(event_summary, summary));
}

Message scalar(std::string_view name, double value) {
  return Message().text(value_tag, name).single(value_simple, static_cast<float>(value));
}

Message setting(const Value& value) {
  if (value.is_bool()) return Message().integer(setting_boolean, value.boolean() ? 1 : 0);
  if (value.is_number()) return Message().real(setting_number, value.number());
  return Message().text(setting_string, value.is_string() ? value.string() : to_inline_toml(value));
}

/// A whole frame of a file that rltrain wrote.
struct Record {
  std::string_view frame;
  std::int64_t step = 0;
  bool is_restart = false;
};

/// None if `rest` starts with a torn or damaged frame.
std::optional<Record> read_record(std::string_view rest) {
  constexpr std::size_t header = 12, footer = 4, wall_time = 9;
  if (rest.size() < header + footer) return std::nullopt;
  std::string_view start = rest;
  const auto length = unpack<std::uint64_t>(start);
  if (length <= wall_time || length > rest.size() - header - footer) return std::nullopt;
  Message event;
  event.bytes = rest.substr(header, length);
  Record record{rest.substr(0, header + length + footer)};
  if (frame(event) != record.frame) return std::nullopt;

  // Every event here starts with its time. Then comes the step, if it has one, and its content.
  std::string_view fields = std::string_view(event.bytes).substr(wall_time);
  if (unpack<char>(fields) != event_step << 3) return record;
  for (int shift = 0, byte = 0x80; byte >= 0x80 && shift < 63; shift += 7) {
    byte = unpack<std::uint8_t>(fields);
    record.step |= std::int64_t{byte & 0x7f} << shift;
  }
  record.is_restart = unpack<char>(fields) >> 3 == event_session_log;
  return record;
}

/// Makes a reader forget all that it has read for `step` and later.
std::string restart_event(double unix_time, std::int64_t step) {
  const std::string start =
      frame(Message()
                .real(event_wall_time, unix_time)
                .integer(event_step, static_cast<std::uint64_t>(step))
                .inner(event_session_log, Message().integer(session_status, status_start)));
  // Twice, because TensorBoard treats the first START event that it sees as the run's real start.
  return start + start;
}

}  // namespace

EventRollback roll_back_events(std::string_view file, std::size_t kept, double unix_time) {
  EventRollback rollback{0, ""};
  std::vector<Record> live;  // The records within `kept` that no restart has cancelled.
  std::optional<std::int64_t> first_dropped;
  while (const auto record = read_record(file.substr(rollback.whole_bytes))) {
    rollback.whole_bytes += record->frame.size();
    if (record->step == 0) continue;  // The file's version, or the hyperparameters.
    if (rollback.whole_bytes > kept) {
      first_dropped = std::min(record->step, first_dropped.value_or(record->step));
    } else if (record->is_restart) {
      std::erase_if(live, [&](const Record& earlier) { return earlier.step >= record->step; });
    } else {
      live.push_back(*record);
    }
  }
  if (!first_dropped) return rollback;

  // A restart cancels whole steps, so any kept records of those steps are written again.
  rollback.records = restart_event(unix_time, *first_dropped);
  for (const Record& record : live) {
    if (record.step >= *first_dropped) rollback.records += record.frame;
  }
  return rollback;
}

std::string encode_version_event(double unix_time) {
  return frame(
      Message().real(event_wall_time, unix_time).text(event_file_version, "brain.Event:2"));
}

std::string encode_scalars_event(double unix_time, std::int64_t step, const Value& scalars) {
  Message summary;
  for (const auto& [name, value] : scalars.members())
    summary.inner(summary_value, scalar(name, value.number()));
  return summary_event(unix_time, step, summary);
}

std::string encode_histogram_event(double unix_time, const NamedHistogram& named) {
  const auto& [step, name, histogram] = named;
  auto edges = histogram.buckets;
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = histogram.upper_edge(i);
  const Message counts = Message()
                             .real(histogram_min, histogram.least)
                             .real(histogram_max, histogram.greatest)
                             .real(histogram_count, histogram.count)
                             .real(histogram_sum, histogram.sum)
                             .real(histogram_squares, histogram.squares)
                             .reals(histogram_edges, edges)
                             .reals(histogram_buckets, histogram.buckets);
  return summary_event(
      unix_time, step,
      Message()
          .inner(summary_value, Message().text(value_tag, name).inner(value_histogram, counts))
          .inner(summary_value, scalar("norms/" + name, std::sqrt(histogram.squares))));
}

std::string encode_hyperparameters_event(double unix_time, const Value& config) {
  Message session;
  for (const auto& [key, value] : flatten(config)) {
    session.inner(session_hyperparameters,
                  Message().text(entry_key, key).inner(entry_value, setting(value)));
  }
  session.real(session_start_time, unix_time);
  const Message plugin =
      Message()
          .text(plugin_name, "hparams")
          .inner(plugin_content, Message().inner(content_session_start, session));
  const Message value = Message()
                            .text(value_tag, "_hparams_/session_start_info")
                            .inner(value_metadata, Message().inner(metadata_plugin, plugin));
  return summary_event(unix_time, 0, Message().inner(summary_value, value));
}

}  // namespace rltrain
