#include "train/loop/event_schedule.hpp"

#include <algorithm>

namespace rltrain {
namespace {

std::int64_t next_multiple(std::int64_t step, std::int64_t interval) {
  return (step / interval + 1) * interval;
}

std::int64_t fraction_of_run(const Config& config, std::int64_t parts) {
  return (config.run.steps + parts - 1) / parts;
}

/// Logging needs a sync point, so asynchronous workers must log rarely, or they would run in
/// lock-step.
std::int64_t default_log_interval(const Config& config, std::size_t ranks) {
  const std::int64_t interval = fraction_of_run(config, 200);
  if (config.sync->is_lock_step() || config.sync->workers * ranks == 1) return interval;
  constexpr std::size_t rounds_apart = 20;
  const double spacing = static_cast<double>(rounds_apart * config.sync->workers) *
                         static_cast<double>(config.env_roles().count()) *
                         static_cast<double>(config.algorithm->expected_rollout_length());
  return std::max(interval, static_cast<std::int64_t>(std::min(spacing, 1e18)));
}

}  // namespace

EventSchedule::EventSchedule(const Config& config, std::size_t ranks)
    : end_(config.run.steps),
      stop_at_(config.run.stop_at.value_or(end_)),
      eval_every_(config.eval.episodes == 0
                      ? end_
                      : config.eval.every.value_or(fraction_of_run(config, 20))),
      log_every_(config.log.every.value_or(default_log_interval(config, ranks))),
      pool_every_(config.self_play ? config.self_play->every : end_) {}

std::int64_t EventSchedule::next_evaluation(std::int64_t step) const {
  return std::min(next_multiple(step, eval_every_), end_);
}

std::int64_t EventSchedule::next_log(std::int64_t step) const {
  return std::min(next_multiple(step, log_every_), next_evaluation(step));
}

std::int64_t EventSchedule::next_sync_point(std::int64_t step) const {
  return std::min({next_log(step), next_multiple(step, pool_every_), stop_at_});
}

}  // namespace rltrain
