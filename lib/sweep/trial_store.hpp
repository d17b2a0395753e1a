// What a sweep has done, as small files beside its runs. They are its only state, so any number of
// processes can share a sweep, and any of them can die.
#pragma once

#include <map>
#include <optional>

#include "store/sweep_directory.hpp"
#include "sweep/design.hpp"

namespace rltrain {

/// One run up to the end of one rung.
struct TrialJob {
  const SweepTrial* trial;
  std::int64_t seed;
  std::size_t rung;
  /// Continues the run from the rung before, rather than starting it.
  bool continues = false;
};

/// How a leg ended. It outlives the results of the run, which a later leg overwrites.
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

  /// None while the leg is still to do.
  std::optional<JobResult> find(const TrialJob& job);
  /// The right to work on the leg's run, which lasts while the file is open in any process.
  std::optional<File> claim(const TrialJob& job) const;
  void record(const TrialJob& job, const JobResult& record) const;
  /// Makes the trial's failed legs pending again.
  void forget_failures(const SweepTrial& trial) const;

 private:
  Path record_path(const TrialJob& job) const;

  SweepDirectory directory_;
  std::map<Path, JobResult> successes_;  // Which never change.
};

}  // namespace rltrain
