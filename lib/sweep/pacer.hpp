#pragma once

#include "base/clock.hpp"
#include "sweep/ranking.hpp"

namespace rltrain {

/// Shares a race's time among its runs. Each run pauses when its slice of a rung is over, and its
/// `run.steps` is set from its measured speed, so that its schedules would end with the race.
class Pacer {
 public:
  /// `jobs` run at once.
  Pacer(const SweepDesign& design, TrialStore& store, Clock::time_point start, std::size_t jobs)
      : design_(design), store_(store), start_(start), jobs_(jobs) {}

  /// Counts the time of the commands that worked on the race before this one.
  void add_earlier_seconds(double seconds) { earlier_seconds_ = seconds; }
  double seconds_spent() const { return earlier_seconds_ + seconds_between(start_, Clock::now()); }
  double seconds_left() const { return design_.options.seconds.value() - seconds_spent(); }

  /// Sets the slice of each of a rung's `pending` jobs.
  void begin_rung(const std::vector<TrialJob>& pending);
  /// The KEY=VALUE assignments for a job that starts now.
  Names start(const TrialJob& job);
  void finish(const TrialJob& job);
  /// Whether a run's warning is only an effect of the steps and seconds that `start` sets.
  static bool causes(std::string_view warning);

 private:
  /// The seconds of training that a run has ahead of it, from the start of `rung`, if it never
  /// drops out.
  double seconds_ahead(std::size_t rung) const;

  const SweepDesign& design_;
  TrialStore& store_;
  Clock::time_point start_;
  std::size_t jobs_;
  double earlier_seconds_ = 0, slice_ = 0, rung_seconds_ = 0;
  std::map<const SweepTrial*, Clock::time_point> started_;
  /// How far each trial's latest job ran over its slice: to start, to end a round, and to evaluate.
  std::map<const SweepTrial*, double> overheads_;
};

}  // namespace rltrain
