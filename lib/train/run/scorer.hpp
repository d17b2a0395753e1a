#pragma once

#include <map>

#include "base/os/log.hpp"
#include "train/eval/evaluator.hpp"
#include "train/loop/requests.hpp"
#include "train/run/run_writer.hpp"

namespace rltrain {

/// Thrown by a Scorer when a signal has asked the run to stop, and the scoring is taking long.
struct ScoringInterrupted {
  int signal;
};

/// Scores a running model on the config's splits, and hands the results to the run's writer.
class Scorer {
 public:
  using Evaluators = std::map<std::string, std::unique_ptr<Evaluator>>;  // By split.
  /// Empty if evaluation is off. Throws if an environment cannot start.
  static Evaluators start_evaluators(const Plan& plan, Heartbeat& heartbeat);

  Scorer(const Plan& plan, const Models& models, Evaluators evaluators, RunWriter& writer, Log& log,
         const Requests& requests);

  /// Scores and saves the model, and adds the scores to the sync point's metrics. Does nothing if
  /// evaluation is off, or this step has been scored.
  void evaluate(SyncPoint& point);
  /// Scores the final weights, the best weights and random play on held-out episodes, and lists the
  /// findings. A finite split has no such episodes, so there it records some of the best
  /// checkpoint's for the report.
  void finish(SyncPoint& point);

 private:
  EvalResult play_split(const Weights& weights, const std::string& split);
  EvalResult play(Evaluator& evaluator, const Weights& weights, const EvalRequest& request);
  Value metrics_of(const EvalResult& result, std::string_view split) const;
  /// The split's latest evaluation, or null.
  const Evaluation* latest(std::string_view split) const;
  /// The evaluations on the selection split that have its metric, in order of step.
  std::vector<Evaluation> curve() const;
  std::size_t held_out_episodes(std::int64_t step) const;
  /// Takes no more steps than the longest evaluation took. None if no episode fits in those.
  std::optional<EvalResult> play_at_random(const EvalRequest& request, const EvalResult& held_out);
  bool repeats_one_episode(const Weights& weights, const EvalResult& holdout);
  void require_metric(const Value& metrics) const;
  Weights best_weights() const;
  void record_figures(Evaluator& evaluator);
  EvalObserver observer();
  void check_for_signal();

  const Plan& plan_;
  const Models& models_;
  Evaluators evaluators_;
  RunWriter& writer_;
  Log& log_;
  const Requests& requests_;
  std::optional<Clock::time_point> signalled_at_;
  Criterion criterion_;
  /// By split: the latest result in which every seed gave the same greedy episode.
  std::map<std::string, EvalResult> repeated_;
  bool has_warned_of_cuts_ = false, has_warned_of_length_ = false;
};

}  // namespace rltrain
