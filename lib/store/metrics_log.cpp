#include "store/metrics_log.hpp"

#include <fcntl.h>

#include <chrono>

#include "base/text/json.hpp"
#include "store/event_file.hpp"

namespace rltrain {
namespace {

constexpr int appending = O_RDWR | O_CREAT | O_APPEND;

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

MetricsLog::MetricsLog(const Path& lines, const std::optional<Path>& events, Offsets kept,
                       const Value& config)
    : lines_(lines, appending), saved_events_offset_(kept.events) {
  // After a power cut a file can be shorter than its saved offset, and may end in mid-record.
  if (lines_.size() < kept.lines) {
    kept.lines = static_cast<std::int64_t>(lines_.read(SIZE_MAX).rfind('\n') + 1);
  }
  lines_.truncate(kept.lines);
  if (!events) return;
  events_.emplace(*events, appending);
  if (events_->size() != kept.events) {
    const EventRollback rollback = roll_back_events(
        events_->read(SIZE_MAX), static_cast<std::size_t>(kept.events), unix_time());
    events_->truncate(static_cast<std::int64_t>(rollback.whole_bytes));
    events_->write(rollback.records);
  }
  if (events_->size() > 0) return;
  events_->write(encode_version_event(unix_time()) +
                 encode_hyperparameters_event(unix_time(), config));
}

Value metrics_line(std::int64_t step, double seconds, const Value& metrics) {
  Value line = Value::table({{"step", step}, {"seconds", seconds}});
  for (const auto& [name, value] : metrics.members()) line.set(name, value);
  return line;
}

void MetricsLog::append(std::int64_t step, double seconds, const Value& metrics) {
  lines_.write(to_json(metrics_line(step, seconds, metrics)) + "\n");
  if (events_) events_->write(encode_scalars_event(unix_time(), step, metrics));
}

void MetricsLog::append(std::span<const NamedHistogram> histograms) {
  if (!events_ || histograms.empty()) return;
  const double now = unix_time();
  std::string records;
  for (const NamedHistogram& named : histograms) records += encode_histogram_event(now, named);
  events_->write(records);
}

MetricsLog::Offsets MetricsLog::offsets() const {
  return {lines_.size(), events_ ? events_->size() : saved_events_offset_};
}

void MetricsLog::flush() {
  lines_.flush();
  if (events_) events_->flush();
}

}  // namespace rltrain
