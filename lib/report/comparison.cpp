#include "report/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
/// With more groups than this, each is set against only the first.
constexpr std::size_t most_groups_for_all_pairs = 24;

void add_target(Summary& summary, const std::vector<const Run*>& runs, double target) {
  std::vector<double> steps;
  std::vector<double> seconds;
  for (const Run* run : runs) {
    const auto first = std::ranges::find_if(run->curve, [&](const Evaluation& evaluation) {
      return run->criterion.reaches(evaluation, target);
    });
    const bool reached = first != run->curve.end();
    summary.reached += reached ? 1 : 0;
    steps.push_back(reached ? static_cast<double>(first->step) : never);
    seconds.push_back(reached ? first->seconds : never);
  }
  summary.steps_to_target = estimate(median, steps);
  summary.seconds_to_target = estimate(median, seconds);
}

Summary summarize(const Group& group, const ComparisonOptions& options) {
  std::vector<const Run*> counted;
  std::vector<double> scores, steps, rates;
  std::set<std::int64_t> seeds;
  for (const Run* run : group.runs) {
    if (!run->is_completed()) continue;
    counted.push_back(run);
    steps.push_back(run->results.at("steps").number());
    rates.push_back(run->results.at("steps_per_second").number());
    const Value* metrics = run->results.find_path(options.score + ".holdout");
    if (metrics == nullptr)
      metrics = run->results.find_path(options.score + ".splits." + run->criterion.split);
    const Value* score = metrics != nullptr ? metrics->find(run->criterion.metric) : nullptr;
    if (score == nullptr || !std::isfinite(score->number())) continue;
    scores.push_back(score->number());
    seeds.insert(run->results.at("seed").integer());
  }
  Summary summary{&group,        scores,       seeds.size(), estimate(interquartile_mean, scores),
                  median(steps), median(rates)};
  if (options.target) add_target(summary, counted, *options.target);
  return summary;
}

/// A finite split has no held-out episodes.
bool are_held_out(const std::vector<Group>& groups) {
  return std::ranges::none_of(groups, [](const Group& group) {
    return std::ranges::any_of(group.runs, [](const Run* run) {
      return run->results.find_path("final.splits") != nullptr &&
             run->results.find_path("final.holdout") == nullptr;
    });
  });
}

/// eval.target, if all runs have the same.
std::optional<double> common_target(const std::vector<Group>& groups) {
  std::set<std::optional<double>> targets;
  for (const Group& group : groups) {
    for (const Run* run : group.runs) {
      const Value* target = run->results.find_path("config.eval.target");
      targets.insert(target != nullptr ? std::optional(target->number()) : std::nullopt);
    }
  }
  return targets.size() == 1 ? *targets.begin() : std::nullopt;
}

}  // namespace

Comparison compare(const std::vector<Group>& groups, ComparisonOptions options) {
  if (!options.target) options.target = common_target(groups);
  Comparison comparison{groups.front().runs.front()->criterion, options, are_held_out(groups), {}};
  for (const Group& group : groups) comparison.summaries.push_back(summarize(group, options));
  std::ranges::stable_sort(comparison.summaries, std::greater(), [&](const Summary& summary) {
    return summary.scores.empty() ? -never : comparison.criterion.signed_value(summary.score.value);
  });
  return comparison;
}

Value Comparison::duel(const Summary& a, const Summary& b) const {
  const Estimate chance = criterion.goal == Goal::max
                              ? estimate_probability_above(a.scores, b.scores)
                              : estimate_probability_above(b.scores, a.scores);
  const char* verdict = chance.low > 0.5 ? "better" : chance.high < 0.5 ? "worse" : "cannot tell";
  if (std::min(a.seeds, b.seeds) < enough_seeds) verdict = "too few seeds";
  return Value::table({{"a", &a - summaries.data()},
                       {"b", &b - summaries.data()},
                       {"probability", to_value(chance)},
                       {"verdict", verdict}});
}

Value Comparison::describe(const Summary& summary) const {
  Value statuses = Value::table();
  for (const Run* run : summary.group->runs) {
    const Value* count = statuses.find(run->status);
    statuses.set(run->status, count != nullptr ? count->integer() + 1 : 1);
  }
  Value group = Value::table({{"label", summary.group->label()},
                              {"settings", summary.group->settings},
                              {"runs", statuses},
                              {"seeds", summary.seeds},

                              {"too_few_seeds", summary.seeds < enough_seeds},
                              {"score", to_value(summary.score)},
                              {"scores", encode(summary.scores)},
                              {"steps", summary.steps},
                              {"steps_per_second", summary.steps_per_second}});
  // A group of the user's own making may be mixed; then a mark must not get lost.
  const auto mark_of = [](const Run* run) {
    return describe_labels(labels_of(run->results)).size();
  };
  const Value labels = labels_of(std::ranges::max(summary.group->runs, {}, mark_of)->results);
  for (const auto& [key, label] : labels.members()) group.set(key, label);
  if (options.target) {
    group.set("reached", summary.reached);
    group.set("steps_to_target", to_value(summary.steps_to_target));
    group.set("seconds_to_target", to_value(summary.seconds_to_target));
  }
  return group;
}

Value to_value(const Comparison& comparison) {
  const std::vector<Summary>& summaries = comparison.summaries;
  Value::Array groups;
  Value::Array duels;
  for (std::size_t a = 0; a < summaries.size(); ++a) {
    groups.push_back(comparison.describe(summaries[a]));
    if (a > 0 && summaries.size() > most_groups_for_all_pairs) continue;
    for (std::size_t b = a + 1; b < summaries.size() && !summaries[b].scores.empty(); ++b) {
      duels.push_back(comparison.duel(summaries[a], summaries[b]));
    }
  }
  return Value::table({{"metric", comparison.criterion.metric},
                       {"score", comparison.options.score},
                       {"split", comparison.criterion.split},
                       {"held_out", comparison.is_held_out},
                       {"target", encode(comparison.options.target)},
                       {"groups", groups},
                       {"comparisons", duels}});
}

Value to_value(const Estimate& estimate) {
  return Value::table({{"value", estimate.value}, {"low", estimate.low}, {"high", estimate.high}});
}

}  // namespace rltrain
