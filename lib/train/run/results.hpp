// The content of results.json.
#pragma once

#include <optional>
#include <set>

#include "base/os/file.hpp"
#include "train/loop/run_stats.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Why a run stopped. After `stop_at`, `seconds`, `signal` and `error` it can go on.
enum class Stop { none, steps, target, stop_at, seconds, signal, error };

std::string_view stop_name(Stop stop);

struct Results {
  Stop stop = Stop::none;
  std::string error;
  RunStats stats;
  std::vector<Evaluation> evaluations;
  std::optional<Evaluation> best;
  /// The evaluated steps whose checkpoints are on disk.
  std::set<std::int64_t> saved_steps;
  /// Tables of metrics; null until the run has ended.
  Value best_holdout;
  Value final_holdout;
  Places explored;  // By these weights, in this run or one that it started from.
  Value provenance;
};

Value to_value(const Results& results, const Plan& plan, const Path& directory);

}  // namespace rltrain
