#include "sweep/pacer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/machine.hpp"
#include "store/run_directory.hpp"
#include "train/setup/config.hpp"

namespace rltrain {
namespace {

constexpr double shortest_slice = 0.05;
/// The last run should end by its steps, with its schedules, and leave time for more held-out
/// episodes than before.
constexpr double last_rung_share = 0.97, planned_share = 0.97;
/// With no rival, a rung only measures the run's speed on all cores.
constexpr double lone_rung_share = 0.12;
constexpr std::int64_t last_rung_evaluations = 4;
/// Only the winner's held-out score is worth much time.
constexpr std::size_t early_holdout_episodes = 3;

}  // namespace

double Pacer::share_of(std::size_t rung, std::size_t runs) const {
  if (is_last(rung)) return last_rung_share;
  return runs == 1 ? lone_rung_share : SweepOptions::race_rung_share;
}

double Pacer::waves_of(std::size_t runs) const {
  return std::ceil(static_cast<double>(runs) / static_cast<double>(jobs_));
}

double Pacer::seconds_after(std::size_t rung, std::size_t runs, double left) const {
  double seconds = 0;
  while (!is_last(rung)) {
    left *= 1 - share_of(rung++, runs);
    runs = std::min(design_.options.survivors_of(runs), runs);
    seconds += left * share_of(rung, runs) / waves_of(runs);
  }
  return seconds;
}

void Pacer::begin_rung(const Ranking& ranking) {
  const std::size_t rung = ranking.pending.front().rung, runs = ranking.stage_jobs;
  double overhead = 0;
  for (const TrialJob& job : ranking.pending) {
    overhead += laps_[{job.trial, job.seed}].overhead / static_cast<double>(ranking.pending.size());
  }
  // After an interruption, the runs that are left get the same slice as the others did. Only the
  // last rung gives them all of its time.
  const double left = seconds_left(),
               waves = waves_of(is_last(rung) ? ranking.pending.size() : runs);
  slice_ = std::max(left * share_of(rung, runs) / waves - overhead, shortest_slice);
  later_slices_ = seconds_after(rung, runs, std::max(left, 0.0));
  cores_ = std::max<std::size_t>(usable_cores() / std::min(jobs_, runs), 1);
}

Pacer::Progress Pacer::read_progress(const TrialJob& job) const try {
  const Value results = RunDirectory(directory_.run(job.trial->name(), job.seed)).read_results();
  const double evaluating = results.at("time").at("eval").number();
  return {results.at("steps").integer(), results.at("seconds").number() - evaluating, evaluating};
} catch (const Failure&) {
  return {};
}

Names Pacer::start(const TrialJob& job) {
  Lap& lap = laps_[{job.trial, job.seed}];
  const Progress now = read_progress(job), before = std::exchange(lap.before, now);
  lap.start = Clock::now();
  const std::int64_t evaluations = is_last(job.rung) ? last_rung_evaluations : 1;

  std::int64_t steps = job.trial->steps;
  if (job.rung > 0 && now.steps > 0) {
    // The latest lap has the speed that counts, since the run may have had fewer cores before.
    const Progress from = now.steps > before.steps ? before : Progress();
    const double rate = static_cast<double>(now.steps - from.steps) /
                        std::max(now.training_seconds - from.training_seconds, 1e-3);
    const double evaluating =
        static_cast<double>(evaluations - 1) * (now.evaluating_seconds - from.evaluating_seconds);
    const double training = std::max(slice_ - evaluating / 2, slice_ / 2) + later_slices_;
    steps = now.steps + 1 + std::llround(planned_share * rate * training);
  }

  Names assignments = design_.options.assign_cores(cores_);
  assignments.push_back(fmt::format("run.seconds={:.3f}", slice_));
  assignments.push_back(fmt::format("run.steps={}", steps));
  const Value config = saved_layer(job.trial->config, "");
  if (config.find_path("eval.every") == nullptr) {  // A pause evaluates anyway.
    assignments.push_back(fmt::format(
        "eval.every={}", evaluations == 1 ? steps : (steps - now.steps) / evaluations + 1));
  }
  if (config.find_path("eval.holdout_episodes") == nullptr) {
    const auto episodes = static_cast<std::size_t>(config.at("eval").at("episodes").integer());
    const std::size_t few = std::clamp<std::size_t>(episodes, 1, early_holdout_episodes);
    assignments.push_back(is_last(job.rung) ? "unset=['eval.holdout_episodes']"
                                            : fmt::format("eval.holdout_episodes={}", few));
  }
  return assignments;
}

void Pacer::finish(const TrialJob& job) {
  Lap& lap = laps_.at({job.trial, job.seed});
  lap.overhead = std::max(seconds_between(lap.start, Clock::now()) - slice_, 0.0);
}

bool Pacer::causes(std::string_view warning) {
  return std::ranges::any_of(
      std::array{"the schedule ", "the run ended before its first update", "updates use only ",
                 " cannot go on where it was, "},
      [&](const char* words) { return warning.find(words) != std::string_view::npos; });
}

}  // namespace rltrain
