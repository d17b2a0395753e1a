// The content of results.json.
#pragma once

#include <optional>
#include <set>

#include "base/os/file.hpp"
#include "train/eval/evaluation.hpp"
#include "train/loop/sync_point.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// The scores on the `holdout` split.
struct Holdouts {
  std::size_t episodes = 0;
  /// Tables of metrics; null until the run has ended. The baseline is random play's.
  Value best{}, final{}, baseline{};
  std::size_t baseline_episodes = 0;
  /// Of the best checkpoint's episodes: [low, high] for the metric that chose it, or null.
  Value interval{};
  double share_terminated = 0;
  /// Every seed gave the same episode, so nothing was really held out.
  bool has_same_episodes = false;
  Value::Array findings{};
};

struct Results {
  StopReason stop = StopReason::none;
  std::string error;
  RunStats stats;
  std::vector<Evaluation> evaluations;
  std::optional<Evaluation> best;
  /// The evaluated steps whose checkpoints are on disk.
  std::set<std::int64_t> saved_steps;
  Holdouts holdouts;
  DataProvenance trained_on;  // Includes the data of any run that this one started from.
  Value provenance;
};

Value to_value(const Results& results, const Plan& plan, const Path& directory);

}  // namespace rltrain
