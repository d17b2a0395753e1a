// The results of a sweep's jobs, as small files beside its runs. They are the sweep's only state,
// so any number of processes can share it, and any of them can die.
#pragma once

#include <map>
#include <optional>

#include "store/sweep_directory.hpp"
#include "sweep/design.hpp"

namespace rltrain {

/// The training of one trial, with one seed, to the end of one rung.
struct TrialJob {
  const SweepTrial* trial;
  std::int64_t seed;
  std::size_t rung;
  /// Continues the run from the rung before, rather than starting it.
  bool continues = false;
};

/// A job's result. It is stored apart from the run's results.json, which a later rung overwrites.
struct JobResult {
  std::optional<std::string> error{};
  double score = 0;
  /// The mean of all evaluations, which favours learning early.
  double mean = 0;
  std::int64_t steps = 0;
  double seconds = 0;
  bool has_leakage = false;
};

class TrialStore {
 public:
  explicit TrialStore(SweepDirectory directory) : directory_(std::move(directory)) {}

  const SweepDirectory& directory() const { return directory_; }

  /// The job's result, or none if it is still pending.
  std::optional<JobResult> find(const TrialJob& job);
  /// Locks the job's run, for as long as any process has the file open. None if it is already
  /// locked.
  std::optional<File> claim(const TrialJob& job) const;
  void record(const TrialJob& job, const JobResult& result) const;
  /// Makes the trial's failed jobs pending again.
  void forget_failures(const SweepTrial& trial) const;

 private:
  Path result_path(const TrialJob& job) const;

  SweepDirectory directory_;
  std::map<Path, JobResult> successes_;  // A cache: these never change.
};

}  // namespace rltrain
