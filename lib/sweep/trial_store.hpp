// The results of a sweep's jobs, as small files beside its runs. They are the sweep's only state,
// so any number of processes can share it, and any of them can die.
#pragma once

#include <map>
#include <optional>

#include "base/os/log.hpp"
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
  double score = 0;  // Infinite for the time to a target that was never reached; null in JSON.
  /// Breaks ties: the mean of all evaluations, which favours learning early. A race has too few
  /// evaluations for that, and takes the mean training return if it ranks by return.
  double mean = 0;
  std::int64_t steps = 0;
  double seconds = 0;
  bool has_leakage = false;
  /// For the reader, and never for a choice: whichever the run had of `holdout` with its
  /// `interval`, `baseline`, and the topics of its `findings`.
  Value verdict = Value::table();
};

class TrialStore {
 public:
  explicit TrialStore(SweepDirectory directory) : directory_(std::move(directory)) {}

  const SweepDirectory& directory() const { return directory_; }

  /// Remembers the directory that is now at the sweep's path, for `require_directory`.
  void anchor();
  /// Throws Failure if the anchored directory has been deleted or moved, since another sweep may be
  /// using its path.
  void require_directory() const;

  /// The job's result, or none if it is still pending.
  std::optional<JobResult> find(const TrialJob& job);
  /// Locks the job's run, for as long as any process has the file open. None if it is already
  /// locked.
  std::optional<File> claim(const TrialJob& job) const;
  /// Stores the job's result, together with copies of the run's records for earlier rungs.
  void record(const TrialJob& job, const JobResult& result) const;
  /// Before a sweep goes on: restores the trial's lost records from their copies, and makes a job
  /// pending again if it failed, or if its record or its run's results.json must be rebuilt.
  void repair(const SweepTrial& trial, Log& log) const;
  /// Gives a fork's first job a copy of its parent's run, if that is still paused at `step`. The
  /// caller holds the directory's lock, and has not started the parent's next job.
  void copy_parent_run(const TrialJob& job, std::int64_t step) const;
  Path result_path(const TrialJob& job) const;

 private:
  void repair_run(const SweepTrial& trial, std::int64_t seed, std::size_t rungs, Log& log) const;

  SweepDirectory directory_;
  std::optional<File> anchor_;
  std::map<Path, JobResult> successes_;  // A cache, since a success never changes.
};

}  // namespace rltrain
