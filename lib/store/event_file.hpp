// TensorBoard's event files: protocol buffers in TFRecord frames. The few messages needed are
// encoded here, since the protobuf library would take longer to load than a small run to train.
#pragma once

#include <cstdint>
#include <string>

#include "base/value.hpp"
#include "metrics/summarizer.hpp"

namespace rltrain {

/// The record with which an event file starts.
std::string encode_version_event(double unix_time);

/// One record with each number in `scalars` under its key.
std::string encode_scalars_event(double unix_time, std::int64_t step, const Value& scalars);

/// One record with the histogram, and its Euclidean norm as the scalar "norms/NAME".
std::string encode_histogram_event(double unix_time, const NamedHistogram& named);

/// One record with every setting in `config`, under its dotted key, for the HParams dashboard.
std::string encode_hyperparameters_event(double unix_time, const Value& config);

/// How a resumed run rolls an event file back to its first `kept` bytes.
struct EventRollback {
  std::size_t whole_bytes;  // The file is cut to this size, which drops only a torn last record.
  std::string records;      // Then these are appended.
};

/// A running TensorBoard keeps its offset into the file, so whole records must stay. Instead, the
/// appended records tell every reader to discard the events after `kept`.
EventRollback roll_back_events(std::string_view file, std::size_t kept, double unix_time);

}  // namespace rltrain
