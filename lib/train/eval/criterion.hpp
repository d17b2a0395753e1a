// How evaluations are compared, to pick the best checkpoint.
#pragma once

#include "train/eval/evaluation.hpp"
#include "train/setup/options.hpp"

namespace rltrain {

/// Returns the named metric, or NaN if `metrics` lacks it.
double metric_in(const Value& metrics, std::string_view name);

/// The share of episodes that blew up. Their scores cannot be trusted: an early end saves costs.
double share_blown_up(const Value& metrics);

/// How checkpoints are compared.
struct Criterion {
  std::string split;
  std::string metric;
  Goal goal;
  /// A description of the opponent; empty if there is none.
  std::string opponent{};

  double value(const Evaluation& evaluation) const { return metric_in(evaluation.metrics, metric); }
  /// Whether `a` is strictly better. Fewer blow-ups come first. Ties go to the higher return, then
  /// to the later step.
  bool prefers(const Evaluation& a, const Evaluation& b) const;
  /// A value of the metric, signed so that higher is better.
  double signed_value(double value) const { return goal == Goal::max ? value : -value; }
  /// "the highest return on validation"
  std::string describe() const;
  bool operator==(const Criterion&) const = default;
  bool reaches(const Evaluation& evaluation, double target) const;
  /// The evaluations on the split whose metric is a number, best first.
  std::vector<Evaluation> rank(std::vector<Evaluation> evaluations) const;
};

Criterion criterion_of(const EvalOptions& options);

/// Reads the [eval] options from the content of results.json.
EvalOptions eval_options_of(const Value& results);

}  // namespace rltrain
