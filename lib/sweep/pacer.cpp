#include "sweep/pacer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "train/setup/config.hpp"

namespace rltrain {
namespace {

constexpr double shortest_slice = 0.05;
/// The last run should end by its steps, with its schedules, and leave time for more held-out
/// episodes than before.
constexpr double last_slice_share = 0.96, planned_share = 0.97;
/// With no rival, an early rung only measures the run's speed.
constexpr double lone_rung_share = 0.1;
/// A middle rung has less time than the first, but half the runs.
constexpr double middle_slice_growth = 1.5;

}  // namespace

void Pacer::begin_rung(const std::vector<TrialJob>& pending) {
  const bool is_last = pending.front().rung + 1 == design_.rung_count();
  const std::size_t waves = (pending.size() + jobs_ - 1) / jobs_;
  double overhead = 0;
  for (const TrialJob& job : pending) {
    const double own = overheads_[job.trial];
    overhead =
        is_last ? std::max(overhead, own) : overhead + own / static_cast<double>(pending.size());
  }
  const double share = design_.trials.size() == 1 ? lone_rung_share : SweepOptions::race_rung_share;
  rung_seconds_ = seconds_left() * (is_last ? last_slice_share : share);
  slice_ = std::max(rung_seconds_ / static_cast<double>(waves) - overhead, shortest_slice);
}

double Pacer::seconds_ahead(std::size_t rung) const {
  if (rung + 1 == design_.rung_count()) return slice_;
  const auto between = static_cast<double>(design_.rung_count() - rung - 2);
  const double after =
      design_.options.seconds.value() *
      std::pow(1 - SweepOptions::race_rung_share, static_cast<double>(design_.rung_count() - 1));
  return slice_ * (1 + middle_slice_growth * between) + after;
}

Names Pacer::start(const TrialJob& job) {
  started_[job.trial] = Clock::now();
  Names assignments{fmt::format("run.seconds={:.3f}", slice_)};
  std::int64_t done = 0, steps = job.trial->steps;
  if (const auto earlier =
          job.rung > 0 ? store_.find({job.trial, job.seed, job.rung - 1}) : std::nullopt) {
    const double rate = static_cast<double>(earlier->steps) / std::max(earlier->seconds, 1e-3);
    done = earlier->steps;
    steps = done + 1 + std::llround(planned_share * rate * seconds_ahead(job.rung));
    assignments.push_back(fmt::format("run.steps={}", steps));
  }
  if (saved_layer(job.trial->config, "").find_path("eval.every") != nullptr) return assignments;
  // A pause evaluates anyway.
  const std::int64_t evaluations = job.rung + 1 == design_.rung_count() ? 6 : 1;
  assignments.push_back(
      fmt::format("eval.every={}", evaluations == 1 ? steps : (steps - done) / evaluations + 1));
  return assignments;
}

void Pacer::finish(const TrialJob& job) {
  overheads_[job.trial] =
      std::max(seconds_between(started_.at(job.trial), Clock::now()) - slice_, 0.0);
}

bool Pacer::causes(std::string_view warning) {
  return warning.starts_with("the schedule ") ||
         warning.starts_with("the run ended before its first update");
}

}  // namespace rltrain
