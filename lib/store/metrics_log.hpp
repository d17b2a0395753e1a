#pragma once

#include <cstdint>
#include <optional>

#include "base/os/file.hpp"
#include "base/value.hpp"
#include "metrics/summarizer.hpp"

namespace rltrain {

/// metrics.jsonl and its twin for TensorBoard. Both only grow, so their sizes mark a moment that a
/// resumed run can roll them back to.
class MetricsLog {
 public:
  struct Offsets {
    std::int64_t lines = 0;
    std::int64_t events = 0;
  };

  /// Opens both files, cutting off all that came after `kept`. A new event file starts with
  /// `config` as its hyperparameters.
  MetricsLog(const Path& lines, const std::optional<Path>& events, Offsets kept,
             const Value& config);

  /// `metrics` is a table of numbers.
  void append(std::int64_t step, double seconds, const Value& metrics);
  /// To the event file alone.
  void append(std::span<const Distribution> distributions);
  Offsets offsets() const;
  void flush();

 private:
  File lines_;
  std::optional<File> events_;
  std::int64_t idle_events_;  // The event file's mark, kept while that is turned off.
};

}  // namespace rltrain
