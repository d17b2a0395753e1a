// How scores are compared, and what must be said of them.
#pragma once

#include "train/loop/run_stats.hpp"
#include "train/setup/options.hpp"

namespace rltrain {

/// Says in `score` how its actions were chosen.
void label_mode(Value& score, Mode mode, std::size_t beam_width);

/// From the content of results.json: the `mode` of its scores with any `beam_width`, and
/// `pre_exploration`.
Value labels_of(const Value& results);
/// "beam of 5, after pre-exploration"; empty for plain greedy scores.
std::string describe_labels(const Value& labelled);

/// NaN if the table lacks it.
double metric_in(const Value& metrics, std::string_view name);

/// How checkpoints are compared.
struct Criterion {
  std::string split;
  std::string metric;
  Goal goal;

  double value(const Evaluation& evaluation) const { return metric_in(evaluation.metrics, metric); }
  /// Whether `a` is strictly better. Ties go to the higher return, then to the later step.
  bool prefers(const Evaluation& a, const Evaluation& b) const;
  /// A value of the metric, signed so that higher is better.
  double merit(double value) const { return goal == Goal::max ? value : -value; }
  /// "the highest return on validation"
  std::string describe() const;
  bool operator==(const Criterion&) const = default;
  bool reaches(const Evaluation& evaluation, double target) const;
  /// The evaluations on the split whose metric is a number, best first.
  std::vector<Evaluation> rank(std::vector<Evaluation> evaluations) const;
};

Criterion criterion_of(const EvalOptions& options);

/// From the content of results.json.
EvalOptions eval_options_of(const Value& results);

}  // namespace rltrain
