#pragma once

#include <cstdint>
#include <optional>

#include "base/os/file.hpp"
#include "base/value.hpp"
#include "metrics/summarizer.hpp"

namespace rltrain {

/// A line of metrics.jsonl.
Value metrics_line(std::int64_t step, double seconds, const Value& metrics);

/// Writes metrics.jsonl and the TensorBoard event file. Both are append-only, so their sizes mark a
/// moment that a resumed run can roll them back to.
class MetricsLog {
 public:
  struct Offsets {
    std::int64_t lines = 0;
    std::int64_t events = 0;
  };

  /// Opens both files, and rolls them back to the offsets `kept`. A new event file starts with
  /// `config` as its hyperparameters.
  MetricsLog(const Path& lines, const std::optional<Path>& events, Offsets kept,
             const Value& config);

  /// `metrics` is a table of numbers.
  void append(std::int64_t step, double seconds, const Value& metrics);
  /// Histograms go only to the event file.
  void append(std::span<const NamedHistogram> histograms);
  Offsets offsets() const;
  void flush();

 private:
  File lines_;
  std::optional<File> events_;
  std::int64_t
      saved_events_offset_;  // The event file's offset, kept while that file is turned off.
};

}  // namespace rltrain
