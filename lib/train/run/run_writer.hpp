#pragma once

#include <mutex>
#include <optional>

#include "base/os/replace_file.hpp"
#include "store/checkpoint.hpp"
#include "store/metrics_log.hpp"
#include "store/run_directory.hpp"
#include "train/eval/criterion.hpp"
#include "train/run/results.hpp"
#include "train/setup/model.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {

/// Everything that a run writes to its directory. Only the root has one.
///
/// `last` is the commit point: it holds the evaluations, the best policy and the logs' sizes as of
/// its step, so whatever a crash leaves of later files can be rolled back to it. One thread does
/// the writing; any other may call `fail`.
class RunWriter {
 public:
  /// Rolls the directory back to `start`, or to an empty run if `start` has no history.
  RunWriter(const Plan& plan, const RunDirectory& directory, const Checkpoint& start,
            Value provenance);

  const Results& results() const { return results_; }
  /// The encoded checkpoint of `results().best`.
  const std::string& best_checkpoint() const { return best_checkpoint_; }
  /// The models' weights, with the record of what they were trained on.
  Weights weights_of(const Models& models) const;
  /// The `handled_step` committed in the checkpoint that the run starts from.
  std::int64_t handled_step() const { return handled_step_; }
  bool has_evaluated(std::int64_t step) const;

  /// Sets the stats that later writes record.
  void update(RunStats stats);
  /// Makes the final writes flush to disk, unless the run lasted only a few seconds.
  void prepare_to_stop();
  void log_metrics(const Value& metrics);
  void log_histograms(std::span<const NamedHistogram> histograms);
  /// Records one checkpoint's evaluations, and writes the checkpoint.
  void add_evaluations(const std::vector<Evaluation>& evaluations, const Checkpoint& checkpoint);
  /// Writes `last`: `state` and the run's history. Only now does `checkpoint.keep` remove files,
  /// since a resume forgets any evaluation that comes after it. `handled_step` is as in a
  /// SyncPoint. Throws Failure, and replaces nothing, if a number of `state` is not finite.
  void commit(Checkpoint state, std::int64_t handled_step);
  void set_holdouts(Holdouts holdouts);
  void write_video(std::int64_t step, std::string_view gif);
  void write_figures(const Value& figures);
  void write_results(StopReason stop);

  /// Marks the run as failed, as far as the disk allows. Nothing is written after it.
  void fail(const std::string& cause);

  Value document() const { return to_value(results_, plan_, directory_.path()); }

 private:
  std::unique_lock<std::timed_mutex> acquire_lock();
  void restore(const Checkpoint& start);
  void prune();
  void write(const Path& path, std::string_view bytes) const;

  const Plan& plan_;
  const RunDirectory& directory_;
  Criterion criterion_;
  std::optional<MetricsLog> metrics_;
  Results results_;
  std::string best_checkpoint_;
  std::int64_t handled_step_;

  std::timed_mutex mutex_;
  Clock::time_point opened_at_ = Clock::now();
  Clock::time_point flushed_at_ = opened_at_;
  bool last_is_flushed_ = false;
  bool previous_is_flushed_ = false;
  Durability durability_ = Durability::crash;
};

}  // namespace rltrain
