#include "train/eval/criterion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "env/options.hpp"

namespace rltrain {

double metric_in(const Value& metrics, std::string_view name) {
  const Value* metric = metrics.find(name);
  return metric != nullptr ? metric->number() : std::numeric_limits<double>::quiet_NaN();
}

double share_blown_up(const Value& metrics) {
  const Value* share = metrics.find(blow_up_metric);
  return share != nullptr ? share->number() : 0;
}

bool Criterion::prefers(const Evaluation& a, const Evaluation& b) const {
  const auto sort_key = [this](const Evaluation& evaluation) {
    const double mean_return = evaluation.metrics.at("return").number();
    return std::tuple(
        -share_blown_up(evaluation.metrics), signed_value(value(evaluation)),
        std::isnan(mean_return) ? -std::numeric_limits<double>::infinity() : mean_return,
        evaluation.step);
  };
  return sort_key(a) > sort_key(b);
}

bool Criterion::reaches(const Evaluation& evaluation, double target) const {
  return share_blown_up(evaluation.metrics) == 0 &&
         signed_value(value(evaluation)) >= signed_value(target);
}

std::vector<Evaluation> Criterion::rank(std::vector<Evaluation> evaluations) const {
  std::erase_if(evaluations, [this](const Evaluation& evaluation) {
    return evaluation.split != split || !std::isfinite(value(evaluation));
  });
  std::ranges::sort(evaluations,
                    [this](const Evaluation& a, const Evaluation& b) { return prefers(a, b); });
  return evaluations;
}

std::string Criterion::describe() const {
  return (goal == Goal::max ? "the highest " : "the lowest ") + metric + " on " + split +
         (opponent.empty() ? "" : " against " + opponent);
}

EvalOptions eval_options_of(const Value& results) {
  EvalOptions options;
  read_options(options, results.at("config").at("eval"), "eval");
  return options;
}

Criterion criterion_of(const EvalOptions& options) {
  return {options.split, options.metric, options.goal.value_or(default_goal(options)),
          options.opponent_checksum ? "the policy " + *options.opponent_checksum
                                    : options.opponent.value_or("")};
}

}  // namespace rltrain
