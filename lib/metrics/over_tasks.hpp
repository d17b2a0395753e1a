// Statistics over several tasks (Agarwal et al., 2021). Each interval is a stratified bootstrap's:
// runs are resampled within their task. Every task weighs the same, however many runs it has.
#pragma once

#include "metrics/statistics.hpp"

namespace rltrain {

/// For each task, the normalised scores of its runs. No task may be empty.
using TaskScores = std::vector<std::vector<double>>;

/// The interquartile mean of all runs of all tasks.
Estimate estimate_interquartile_mean(TaskScores scores);
/// The mean over tasks of P(a run of `a` beats a run of `b`).
Estimate estimate_improvement(TaskScores a, TaskScores b);
/// The performance profile: for each threshold, the share of runs that score above it.
std::vector<Estimate> estimate_profile(TaskScores scores, std::span<const double> thresholds);

}  // namespace rltrain
