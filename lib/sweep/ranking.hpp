// Ranks the trials, and finds the jobs to run next. Both are pure functions of the stored results,
// so every process agrees on them, whatever the order in which runs ended.
#pragma once

#include <cmath>
#include <vector>

#include "sweep/trial_store.hpp"

namespace rltrain {

/// A trial's results on some seeds.
struct SeedScores {
  std::vector<std::pair<TrialJob, JobResult>> jobs;  // The jobs that have ended.
  std::size_t failures = 0;
  /// Interquartile means over the jobs that succeeded; NaN if there are none.
  double score = NAN;
  double mean = NAN;
};

struct RankedTrial {
  const SweepTrial* trial;
  /// The highest rung that the trial has been promoted to.
  std::size_t rung = 0;
  SeedScores search{};
  bool is_leader = false;
  SeedScores confirmation{};
  bool is_winner = false;
  /// Its search score on each rung that it has finished with one.
  std::vector<double> rung_scores{};
};

struct Ranking {
  /// Task by task, and within each the best first.
  std::vector<RankedTrial> trials;
  /// The unfinished jobs of the earliest incomplete stage. Empty once the sweep is complete.
  std::vector<TrialJob> pending;
  std::string stage;
  std::size_t stage_jobs = 0;
  /// If there are any, the ranking is unfinished: add them to the design, and rank again.
  std::vector<TrialSpec> proposed;
};

/// A search method that proposes trials from the results of earlier trials.
class Proposer {
 public:
  virtual ~Proposer() = default;
  /// The trials that are due but not yet in the design, now that `ranked` have finished `rung`.
  /// `ranked` holds the candidates at one grid point, best first.
  virtual std::vector<TrialSpec> propose(std::size_t rung,
                                         std::span<const RankedTrial* const> ranked) = 0;
};

/// `proposer` may be null.
Ranking rank_trials(const SweepDesign& design, TrialStore& store, Proposer* proposer);

}  // namespace rltrain
