#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/os/log.hpp"
#include "base/os/subprocess.hpp"
#include "sweep/pacer.hpp"

namespace rltrain {

/// A run failed for a cause unrelated to its settings, such as a full disk, or in a race its
/// environment. Recording the failure as its result would change which trials go on.
class MachineFailure : public Failure {
 public:
  using Failure::Failure;
};

/// Runs jobs as child processes, and records their results.
class JobPool {
 public:
  /// Runs at most `max_jobs` jobs at once; if unset, as many as fit with one core for each thread.
  JobPool(const SweepDesign& design, TrialStore& store, std::optional<std::size_t> max_jobs,
          Pacer* pacer, Log& log);

  void enqueue(const std::vector<TrialJob>& jobs) { queue_.assign(jobs.begin(), jobs.end()); }
  /// Starts the jobs that fit, waits briefly, and records the jobs that have ended. A job that
  /// another process is running stays queued until that process has recorded it or died. Throws
  /// MachineFailure.
  void poll();
  /// The number of jobs that are queued or running.
  std::size_t unfinished() const { return queue_.size() + running_.size(); }
  /// Asks the children to checkpoint and stop, and waits for them.
  void stop();

 private:
  struct ActiveJob {
    ActiveJob(const TrialJob& job, Path run, File claim, Subprocess::Launch launch);

    TrialJob job;
    Path run;
    std::uintmax_t log_start;  // The size of the run's log before this job.
    File claim;
    Subprocess child;
  };

  bool has_room_for(const TrialJob& job) const;
  void start_what_fits();
  Path run_for(const TrialJob& job) const;
  Names command_for(const TrialJob& job, const Path& run) const;
  void wait();
  void finish(const ActiveJob& ended, int status);
  void relay_warnings(const ActiveJob& ended);
  void record(const TrialJob& job, const Path& run, const std::optional<std::string>& error);

  const SweepDesign& design_;
  TrialStore& store_;
  Pacer* pacer_;  // Null unless it is a race.
  Log& log_;
  std::optional<std::size_t> max_jobs_;
  std::size_t cores_;
  Path program_;
  Names environment_;
  std::deque<TrialJob> queue_;
  std::list<ActiveJob> running_;
  std::map<Path, std::size_t> kills_;  // By run.
  std::set<std::string> warned_of_;
};

}  // namespace rltrain
