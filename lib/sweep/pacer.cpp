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
/// The last rung evaluates so often, as far as that takes at most this share of its time.
constexpr double most_evaluations = 4, evaluation_share = 0.15;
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
  // After an interruption, the slice is still divided among all of the rung's runs, so that the
  // pending ones gain no time over their rivals. The last rung has to use up the time, though.
  const double left = seconds_left(),
               waves = waves_of(is_last(rung) ? ranking.pending.size() : runs);
  slice_ = std::max(left * share_of(rung, runs) / waves - overhead, shortest_slice);
  later_slices_ = seconds_after(rung, runs, std::max(left, 0.0));
  cores_ = std::max<std::size_t>(usable_cores() / std::min(jobs_, runs), 1);
}

Pacer::Progress Pacer::read_progress(const TrialJob& job) const try {
  const Value results = RunDirectory(directory_.run(job.trial->name(), job.seed)).read_results();
  const double learning = results.at("time").at("train").number(),
               evaluating = results.at("time").at("eval").number();
  return {results.at("steps").integer(), results.at("seconds").number() - learning - evaluating,
          learning, evaluating};
} catch (const Failure&) {
  return {};
}

std::optional<double> Pacer::step_cost(const Progress& from, const Progress& to,
                                       std::int64_t warmup) {
  const std::int64_t learned = to.steps - std::max(from.steps, warmup);
  if (learned <= 0) return std::nullopt;
  return (to.playing_seconds - from.playing_seconds) / static_cast<double>(to.steps - from.steps) +
         (to.learning_seconds - from.learning_seconds) / static_cast<double>(learned);
}

Names Pacer::start(const TrialJob& job) {
  Lap& lap = laps_[{job.trial, job.seed}];
  const Progress now = read_progress(job), earlier = std::exchange(lap.before, now);
  lap.start = Clock::now();
  // The latest lap has the speed that counts, since the run may have had fewer cores before.
  const Progress from = now.steps > earlier.steps ? earlier : Progress();
  // That lap evaluated once, and spent about as long on held-out episodes.
  const double evaluation = std::max((now.evaluating_seconds - from.evaluating_seconds) / 2, 1e-6);
  const double extra_evaluations =
      is_last(job.rung)
          ? std::min(std::floor(evaluation_share * slice_ / evaluation), most_evaluations - 1)
          : 0;

  const Value config = saved_layer(job.trial->config, "");
  const Value* warmup = config.find_path("algorithm.warmup");
  std::int64_t steps = std::max(job.trial->steps, now.steps + 1);
  if (const auto cost = step_cost(from, now, warmup != nullptr ? warmup->integer() : 0);
      cost > 0 && job.rung > 0) {
    const double training = slice_ - extra_evaluations * evaluation + later_slices_;
    steps = now.steps + 1 + std::llround(planned_share * training / *cost);
  }

  Names assignments = design_.options.assign_cores(cores_);
  assignments.push_back(fmt::format("run.seconds={:.3f}", slice_));
  assignments.push_back(fmt::format("run.steps={}", steps));
  if (config.find_path("eval.every") == nullptr) {
    // A pause evaluates anyway. The interval divides the whole run, so that no evaluation comes
    // just before the last.
    const auto total = static_cast<double>(steps), ahead = static_cast<double>(steps - now.steps);
    const double parts = std::max(std::floor((extra_evaluations + 1) * total / ahead), 1.0);
    assignments.push_back(
        fmt::format("eval.every={:.0f}", extra_evaluations > 0 ? std::ceil(total / parts) : total));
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
