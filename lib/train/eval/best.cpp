#include "train/eval/best.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "config/key_error.hpp"
#include "store/checkpoint.hpp"
#include "store/find_runs.hpp"
#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

Criterion criterion_for(const Value& results, const BestQuery& query) {
  EvalOptions options = eval_options_of(results);
  if (query.metric) {
    Names names = metric_names();
    for (const Value& evaluation : results.at("evaluations").items()) {
      for (const Value::Member& member : evaluation.at("metrics").members()) {
        if (!find_name(names, member.key)) names.push_back(member.key);
      }
    }
    const std::string& metric = names[decode_choice({*query.metric, "--metric"}, names)];
    if (metric != options.metric) options.goal.reset();
    options.metric = metric;
  }
  if (query.split) {
    Names splits{options.split};
    for (const Value& evaluation : results.at("evaluations").items()) {
      const std::string& split = evaluation.at("split").string();
      if (std::ranges::count(splits, split) == 0) splits.push_back(split);
    }
    options.split = splits[decode_choice({*query.split, "--split"}, splits)];
  }
  return criterion_of(options);
}

bool is_intact(const Path& checkpoint, Log& log) {
  try {
    if (!fs::exists(checkpoint)) return false;
    read_checkpoint(checkpoint);
    return true;
  } catch (const Failure& failure) {
    log.warn(failure.what());
    return false;
  }
}

std::optional<BestCheckpoint> best_of_run(const RunDirectory& run, const BestQuery& query,
                                          Log& log) {
  const Value results = run.read_results();
  const Criterion criterion = criterion_for(results, query);
  const Value* recorded = results.find_path("best.step");
  for (const Evaluation& evaluation :
       criterion.rank(evaluations_from_value(results.at("evaluations")))) {
    const bool is_recorded = recorded != nullptr && recorded->integer() == evaluation.step;
    const Path step_file = run.path() / RunDirectory::step_name(evaluation.step);
    if (is_recorded && is_intact(run.best(), log))
      return BestCheckpoint{run.best(), evaluation, criterion, labels_of(results)};
    if (is_intact(step_file, log))
      return BestCheckpoint{step_file, evaluation, criterion, labels_of(results)};
  }
  return std::nullopt;
}

void require_comparable(const BestCheckpoint& a, const BestCheckpoint& b) {
  if (a.criterion == b.criterion) return;
  throw UsageError(fmt::format("{} was chosen for {}, but {} for {}: give --metric and --split",
                               a.path.string(), a.criterion.describe(), b.path.string(),
                               b.criterion.describe()));
}

}  // namespace

BestCheckpoint find_best(const std::vector<Path>& paths, const BestQuery& query, Log& log) {
  const std::vector<Path> runs = find_runs(paths, InSweeps::winning_trial, log);
  for (const Path& path : paths) {
    const SweepDirectory sweep(path);
    if (!sweep.holds_sweep() || read_document(sweep.summary()).at("status") == "completed")
      continue;
    log.warn(fmt::format("the sweep {} is not complete: this is from the trial that is ahead",
                         path.string()));
  }
  std::optional<BestCheckpoint> best;
  std::optional<KeyError> unknown_name;  // Thrown only if no run gives a checkpoint.
  Names skipped;
  for (const Path& run : runs) {
    std::optional<BestCheckpoint> candidate;
    try {
      candidate = best_of_run(RunDirectory(run), query, log);
    } catch (const Failure& failure) {
      log.warn(fmt::format("{}; that run is left out", failure.what()));
    } catch (const KeyError& error) {
      if (error.key.starts_with("--")) unknown_name = error;
      skipped.push_back(fmt::format("{} is left out: {}", run.string(), error.what()));
    }
    if (!candidate) continue;
    if (best) require_comparable(*best, *candidate);
    if (!best || best->criterion.prefers(candidate->evaluation, best->evaluation)) best = candidate;
  }
  if (!best && unknown_name) throw *unknown_name;
  log.warn_of(skipped);
  if (!best) {
    throw Failure(
        fmt::format("no evaluated checkpoint is on disk in {}; name a file, such as "
                    "checkpoints/last.safetensors",
                    join(Names(paths.begin(), paths.end()))));
  }
  return *best;
}

Path checkpoint_at(const Path& path, Log& log) {
  if (!fs::exists(path)) throw UsageError(fmt::format("{} does not exist", path.string()));
  return fs::is_directory(path) ? find_best({path}, {}, log).path : path;
}

}  // namespace rltrain
