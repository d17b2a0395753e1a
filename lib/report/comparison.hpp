// Statistics over seeds.
#pragma once

#include <optional>

#include "metrics/statistics.hpp"
#include "report/runs.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

/// With fewer seeds than this, a bootstrap interval is far too narrow to decide anything.
inline constexpr std::size_t enough_seeds = 5;

struct ComparisonOptions {
  /// Which checkpoint's held-out score counts: "best" or "final".
  std::string score = "best";
  std::optional<double> target{};
};

/// Statistics of a group's completed runs.
struct GroupStats {
  const RunGroup* group;
  std::vector<double> scores;
  std::size_t seeds;  // The number of distinct seeds.
  Estimate score;
  double steps;
  double steps_per_second;
  std::size_t reached = 0;
  /// Medians, in which a run that never reached the target counts as infinite.
  Estimate steps_to_target{};
  Estimate seconds_to_target{};
};

struct Comparison {
  Criterion criterion;
  ComparisonOptions options;
  /// If false, some or all of the scores come from the selection split.
  bool is_held_out;
  /// Task by task, and within each the best first and those without a score last.
  std::vector<GroupStats> group_stats;

  /// The probability of improvement, P(a run of `a` beats a run of `b`), as {"a", "b",
  /// "probability", "verdict"}.
  Value compare_pair(const GroupStats& a, const GroupStats& b) const;
  Value describe(const GroupStats& stats) const;
};

/// Whether the scores come from held-out episodes. A finite split has none, and neither does an
/// environment that ignores its seed.
bool are_held_out(const std::vector<RunGroup>& groups);
/// "better" or "worse" if the interval of a probability of improvement excludes 0.5.
std::string verdict_on(const Estimate& chance, bool has_few_seeds);

Comparison compare(const std::vector<RunGroup>& groups, ComparisonOptions options);

/// The document of `rltrain compare --json`.
Value to_value(const Comparison& comparison);
Value to_value(const Estimate& estimate);

}  // namespace rltrain
