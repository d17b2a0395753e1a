#include "metrics/over_tasks.hpp"

#include <algorithm>

#include "metrics/bootstrap.hpp"

namespace rltrain {
namespace {

/// Sorted runs make a bootstrap independent of the order in which they were found.
std::size_t sort_and_count_fewest(TaskScores& scores) {
  for (std::vector<double>& runs : scores) std::ranges::sort(runs);
  return std::ranges::min(scores, {}, &std::vector<double>::size).size();
}

TaskScores resample_within_tasks(const TaskScores& scores, Random& random) {
  TaskScores drawn;
  for (const std::vector<double>& runs : scores) drawn.push_back(resample(runs, random));
  return drawn;
}

/// With n runs in all, weights are scaled to sum to n, and floor(n / 4) is cut from each end. For
/// tasks with equally many runs, that is the plain interquartile mean.
double weighted_interquartile_mean(const TaskScores& scores) {
  std::size_t count = 0;
  for (const std::vector<double>& runs : scores) count += runs.size();
  std::vector<std::pair<double, double>> weighted;
  for (const std::vector<double>& runs : scores) {
    const double weight =
        static_cast<double>(count) / static_cast<double>(scores.size() * runs.size());
    for (const double score : runs) weighted.emplace_back(score, weight);
  }
  std::ranges::sort(weighted);
  const std::size_t cut = count / 4;
  const auto first = static_cast<double>(cut), last = static_cast<double>(count - cut);
  double position = 0, sum = 0;
  for (const auto& [score, weight] : weighted) {
    sum += score * (std::clamp(position + weight, first, last) - std::clamp(position, first, last));
    position += weight;
  }
  return sum / (last - first);
}

double mean_improvement(const TaskScores& a, const TaskScores& b) {
  double sum = 0;
  for (std::size_t task = 0; task < a.size(); ++task) sum += probability_above(a[task], b[task]);
  return sum / static_cast<double>(a.size());
}

/// Each task's runs must be sorted.
double share_above(const TaskScores& scores, double threshold) {
  double sum = 0;
  for (const std::vector<double>& runs : scores) {
    sum += static_cast<double>(runs.end() - std::ranges::upper_bound(runs, threshold)) /
           static_cast<double>(runs.size());
  }
  return sum / static_cast<double>(scores.size());
}

}  // namespace

Estimate estimate_interquartile_mean(TaskScores scores) {
  const std::size_t fewest = sort_and_count_fewest(scores);
  return bootstrap(weighted_interquartile_mean(scores), fewest, [&](Random& random) {
    return weighted_interquartile_mean(resample_within_tasks(scores, random));
  });
}

Estimate estimate_improvement(TaskScores a, TaskScores b) {
  const std::size_t fewest = std::min(sort_and_count_fewest(a), sort_and_count_fewest(b));
  return bootstrap(mean_improvement(a, b), fewest, [&](Random& random) {
    const TaskScores drawn = resample_within_tasks(a, random);
    return mean_improvement(drawn, resample_within_tasks(b, random));
  });
}

std::vector<Estimate> estimate_profile(TaskScores scores, std::span<const double> thresholds) {
  const std::size_t fewest = sort_and_count_fewest(scores);
  std::vector<TaskScores> drawn;  // Every threshold uses the same samples.
  std::vector<Estimate> profile;
  for (const double threshold : thresholds) {
    std::size_t next = 0;
    profile.push_back(bootstrap(share_above(scores, threshold), fewest, [&](Random& random) {
      if (next == drawn.size()) drawn.push_back(resample_within_tasks(scores, random));
      return share_above(drawn[next++], threshold);
    }));
  }
  return profile;
}

}  // namespace rltrain
