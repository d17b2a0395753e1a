#pragma once

#include "base/clock.hpp"
#include "sweep/ranking.hpp"

namespace rltrain {

/// Shares a race's time and cores among its runs. Each run pauses when its slice of a rung is over,
/// and its `run.steps` is set from its measured speed, so that its schedules would end with the
/// race.
class Pacer {
 public:
  /// `jobs` run at once.
  Pacer(const SweepDesign& design, const SweepDirectory& directory, Clock::time_point start,
        std::size_t jobs)
      : design_(design), directory_(directory), start_(start), jobs_(jobs) {}

  /// Counts the time of the commands that worked on the race before this one.
  void add_earlier_seconds(double seconds) { earlier_seconds_ = seconds; }
  double seconds_spent() const { return earlier_seconds_ + seconds_between(start_, Clock::now()); }
  double seconds_left() const { return design_.options.seconds.value() - seconds_spent(); }

  /// Sets the slice and the cores of each job that the ranking has pending.
  void begin_rung(const Ranking& ranking);
  /// The KEY=VALUE assignments for a job that starts now.
  Names start(const TrialJob& job);
  void finish(const TrialJob& job);
  /// Whether a run's warning is only an effect of the pauses and of the keys that `start` sets.
  static bool causes(std::string_view warning);

 private:
  /// A run's totals so far.
  struct Progress {
    std::int64_t steps = 0;
    double playing_seconds = 0, learning_seconds = 0, evaluating_seconds = 0;
  };
  struct Lap {
    Clock::time_point start;
    Progress before;
    /// How far it ran over its slice: to start, to end a round, and to evaluate.
    double overhead = 0;
  };

  bool is_last(std::size_t rung) const { return rung + 1 == design_.rung_count(); }
  /// The share of the time left that a rung of `runs` runs takes.
  double share_of(std::size_t rung, std::size_t runs) const;
  double waves_of(std::size_t runs) const;
  /// The seconds of training that a run has after `rung`, if it never drops out.
  double seconds_after(std::size_t rung, std::size_t runs, double left) const;
  Progress read_progress(const TrialJob& job) const;
  /// The seconds of a step after the warm-up, between two points of a run. None if it has not
  /// learned between them.
  static std::optional<double> step_cost(const Progress& from, const Progress& to,
                                         std::int64_t warmup);

  const SweepDesign& design_;
  const SweepDirectory& directory_;
  Clock::time_point start_;
  std::size_t jobs_, cores_ = 1;
  double earlier_seconds_ = 0, slice_ = 0, later_slices_ = 0;
  std::map<std::pair<const SweepTrial*, std::int64_t>, Lap> laps_;  // Each run's latest job.
};

}  // namespace rltrain
