#include "train/eval/criterion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace rltrain {

void label_mode(Value& score, Mode mode, std::size_t beam_width) {
  score.set("mode", mode_names()[static_cast<std::size_t>(mode)]);
  if (mode == Mode::beam) score.set("beam_width", beam_width);
}

Value labels_of(const Value& results) {
  const EvalOptions options = eval_options_of(results);
  const Value* mark = results.find("pre_exploration");
  Value labels = Value::table({{"pre_exploration", mark != nullptr && *mark == true}});
  label_mode(labels, options.mode, options.beam_width);
  return labels;
}

std::string describe_labels(const Value& labelled) {
  Names parts;
  if (labelled.at("mode") == "sample") parts.emplace_back("sampled");
  if (const Value* width = labelled.find("beam_width"))
    parts.push_back("beam of " + std::to_string(width->integer()));
  if (labelled.at("pre_exploration") == true) parts.emplace_back("after pre-exploration");
  return join(parts);
}

double metric_in(const Value& metrics, std::string_view name) {
  const Value* metric = metrics.find(name);
  return metric != nullptr ? metric->number() : std::numeric_limits<double>::quiet_NaN();
}

bool Criterion::prefers(const Evaluation& a, const Evaluation& b) const {
  const auto sort_key = [this](const Evaluation& evaluation) {
    const double total = evaluation.metrics.at("return").number();
    return std::tuple(merit(value(evaluation)),
                      std::isnan(total) ? -std::numeric_limits<double>::infinity() : total,
                      evaluation.step);
  };
  return sort_key(a) > sort_key(b);
}

bool Criterion::reaches(const Evaluation& evaluation, double target) const {
  return merit(value(evaluation)) >= merit(target);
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
  return (goal == Goal::max ? "the highest " : "the lowest ") + metric + " on " + split;
}

EvalOptions eval_options_of(const Value& results) {
  EvalOptions options;
  read_options(options, results.at("config").at("eval"), "eval");
  return options;
}

Criterion criterion_of(const EvalOptions& options) {
  return {options.split, options.metric, options.goal.value_or(usual_goal(options.metric))};
}

}  // namespace rltrain
