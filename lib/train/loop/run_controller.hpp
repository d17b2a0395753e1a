#pragma once

#include <map>

#include "base/os/log.hpp"
#include "train/eval/criterion.hpp"
#include "train/eval/evaluator.hpp"
#include "train/loop/event_schedule.hpp"
#include "train/run/run_writer.hpp"

namespace rltrain {

/// What all ranks bring to a sync point.
struct SyncReport {
  std::int64_t step = 0;
  std::vector<WorkerReport> workers;
  Value metrics;  // Means since the last logging point.
  std::vector<Distribution> distributions;
  int signal = 0;
  bool out_of_time = false;
  bool checkpoint = false;
};

/// What the root tells them.
struct SyncDecision {
  Stop stop = Stop::none;
  int signal = 0;
  bool has_logged = false;
  bool save = false;    // All that a resume needs.
  bool report = false;  // results.json.
};

/// The root's part in sync points: it evaluates, logs, saves, and decides when the run is over. It
/// only reads the model, so a sync point changes nothing about training.
class RunController {
 public:
  using Evaluators = std::map<std::string, Evaluator>;  // By split.
  static Evaluators start_evaluators(const Plan& plan, Heartbeat& heartbeat);

  RunController(const Plan& plan, Model& model, Evaluators evaluators, RunWriter& writer, Log& log,
                Heartbeat& heartbeat, std::size_t ranks);

  SyncDecision open(const SyncReport& report);
  /// `worker_states` are those of all ranks, if the decision was to save.
  void close(const SyncReport& report, const SyncDecision& decision, Tensors worker_states);

 private:
  Weights weights() const {
    return {model_.parameters, model_.normalizers, writer_.results().explored};
  }
  Stop reason_to_stop(const SyncReport& report) const;
  /// Scores and saves the model, unless that is off or done. Adds the scores to `metrics`.
  void evaluate_once(std::int64_t step, Value& metrics);
  Value score(const Weights& weights, std::string_view split);
  void require_metric(const Value& metrics) const;
  Weights best_weights() const;
  void score_holdouts(std::int64_t step);
  /// In place of those, for a finite split: some of the best checkpoint's episodes, for the report.
  void draw_paths(Evaluator& evaluator);
  /// Enters `phase`, and brings the journal's clock up to date.
  void enter(Phase phase);

  const Plan& plan_;
  Model& model_;
  RunWriter& writer_;
  Log& log_;
  Heartbeat& heartbeat_;
  Evaluators evaluators_;
  bool has_warned_ = false;
  bool has_saved_ = false;
  EventSchedule schedule_;
  Criterion criterion_;
  PhaseClock clock_;
  RunStats stats_;
};

}  // namespace rltrain
