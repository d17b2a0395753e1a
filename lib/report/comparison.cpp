#include "report/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
/// With more groups than this, each is compared only with the first group of its task.
constexpr std::size_t max_groups_for_all_pairs = 24;

void add_target(GroupStats& stats, const std::vector<const RunRecord*>& runs, double target) {
  std::vector<double> steps;
  std::vector<double> seconds;
  for (const RunRecord* run : runs) {
    const auto first = std::ranges::find_if(run->curve, [&](const Evaluation& evaluation) {
      return run->criterion.reaches(evaluation, target);
    });
    const bool reached = first != run->curve.end();
    stats.reached += reached ? 1 : 0;
    steps.push_back(reached ? static_cast<double>(first->step) : never);
    seconds.push_back(reached ? first->seconds : never);
  }
  stats.steps_to_target = estimate(median, steps);
  stats.seconds_to_target = estimate(median, seconds);
}

GroupStats summarize(const RunGroup& group, const ComparisonOptions& options) {
  std::vector<const RunRecord*> counted;
  std::vector<double> scores, steps, rates;
  std::set<std::int64_t> seeds;
  for (const RunRecord* run : group.runs) {
    if (!run->is_completed()) continue;
    counted.push_back(run);
    steps.push_back(run->results.at("steps").number());
    rates.push_back(run->results.at("steps_per_second").number());
    if (!std::isfinite(run->score(options.score))) continue;
    scores.push_back(run->score(options.score));
    seeds.insert(run->results.at("seed").integer());
  }
  GroupStats stats{&group,        scores,       seeds.size(), estimate(interquartile_mean, scores),
                   median(steps), median(rates)};
  if (options.target) add_target(stats, counted, *options.target);
  return stats;
}

/// eval.target, if all runs have the same.
std::optional<double> common_target(const std::vector<RunGroup>& groups) {
  std::set<std::optional<double>> targets;
  for (const RunGroup& group : groups) {
    for (const RunRecord* run : group.runs) {
      const Value* target = run->results.find_path("config.eval.target");
      targets.insert(target != nullptr ? std::optional(target->number()) : std::nullopt);
    }
  }
  return targets.size() == 1 ? *targets.begin() : std::nullopt;
}

}  // namespace

bool are_held_out(const std::vector<RunGroup>& groups) {
  return std::ranges::none_of(groups, [](const RunGroup& group) {
    return std::ranges::any_of(group.runs, [](const RunRecord* run) {
      return run->results.find_path("final.splits") != nullptr &&
             !has_held_out_scores(run->results);
    });
  });
}

std::string verdict_on(const Estimate& chance, bool has_few_seeds) {
  if (has_few_seeds) return "too few seeds";
  return chance.low > 0.5 ? "better" : chance.high < 0.5 ? "worse" : "cannot tell";
}

Comparison compare(const std::vector<RunGroup>& groups, ComparisonOptions options) {
  if (!options.target) options.target = common_target(groups);
  Comparison comparison{groups.front().runs.front()->criterion, options, are_held_out(groups), {}};
  for (const RunGroup& group : groups) comparison.group_stats.push_back(summarize(group, options));
  std::ranges::stable_sort(comparison.group_stats, std::greater(), [&](const GroupStats& stats) {
    return stats.scores.empty() ? -never : comparison.criterion.signed_value(stats.score.value);
  });
  std::ranges::stable_sort(comparison.group_stats, {},
                           [](const GroupStats& stats) { return stats.group->task(); });
  return comparison;
}

Value Comparison::compare_pair(const GroupStats& a, const GroupStats& b) const {
  const Estimate chance = criterion.goal == Goal::max
                              ? estimate_probability_above(a.scores, b.scores)
                              : estimate_probability_above(b.scores, a.scores);
  return Value::table({{"a", &a - group_stats.data()},
                       {"b", &b - group_stats.data()},
                       {"probability", to_value(chance)},
                       {"verdict", verdict_on(chance, std::min(a.seeds, b.seeds) < enough_seeds)}});
}

Value Comparison::describe(const GroupStats& stats) const {
  Value statuses = Value::table();
  for (const RunRecord* run : stats.group->runs) {
    const Value* count = statuses.find(run->status);
    statuses.set(run->status, count != nullptr ? count->integer() + 1 : 1);
  }
  Value group = Value::table({{"label", stats.group->label()},
                              {"settings", stats.group->settings},
                              {task_key, stats.group->task()},
                              {"runs", statuses},
                              {"seeds", stats.seeds},
                              {"too_few_seeds", stats.seeds < enough_seeds},
                              {"score", to_value(stats.score)},
                              {"scores", encode(stats.scores)},
                              {"steps", stats.steps},
                              {"steps_per_second", stats.steps_per_second}});
  group.set("held_out", are_held_out({*stats.group}));
  for (const RunRecord* run : stats.group->runs) {
    if (run->results.at("stop_reason") == "seconds")
      group.set("time_budget", run->results.at("config").at("run").at("seconds"));
  }
  // A group made with --by may mix runs with different labels. Show the longest, so that no caveat
  // is lost.
  const auto label_length = [](const RunRecord* run) {
    return describe_labels(labels_of(run->results)).size();
  };
  const Value labels = labels_of(std::ranges::max(stats.group->runs, {}, label_length)->results);
  for (const auto& [key, label] : labels.members()) group.set(key, label);
  if (options.target) {
    group.set("reached", stats.reached);
    group.set("steps_to_target", to_value(stats.steps_to_target));
    group.set("seconds_to_target", to_value(stats.seconds_to_target));
  }
  return group;
}

Value to_value(const Comparison& comparison) {
  const std::vector<GroupStats>& group_stats = comparison.group_stats;
  Value::Array groups;
  Value::Array pairs;
  for (std::size_t a = 0; a < group_stats.size(); ++a) {
    groups.push_back(comparison.describe(group_stats[a]));
    const auto has_task_of_a = [&](std::size_t other) {
      return other < group_stats.size() &&
             group_stats[other].group->task() == group_stats[a].group->task();
    };
    if (a > 0 && has_task_of_a(a - 1) && group_stats.size() > max_groups_for_all_pairs) continue;
    for (std::size_t b = a + 1; has_task_of_a(b) && !group_stats[b].scores.empty(); ++b)
      pairs.push_back(comparison.compare_pair(group_stats[a], group_stats[b]));
  }
  return Value::table({{"metric", comparison.criterion.metric},
                       {"goal", comparison.criterion.goal == Goal::max ? "max" : "min"},
                       {"score", comparison.options.score},
                       {"split", comparison.criterion.split},
                       {"held_out", comparison.is_held_out},
                       {"target", encode(comparison.options.target)},
                       {"groups", groups},
                       {"comparisons", pairs}});
}

Value to_value(const Estimate& estimate) {
  return Value::table({{"value", estimate.value}, {"low", estimate.low}, {"high", estimate.high}});
}

}  // namespace rltrain
