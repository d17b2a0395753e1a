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

}  // namespace rltrain
