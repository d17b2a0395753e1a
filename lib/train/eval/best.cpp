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
#include "train/eval/task.hpp"
#include "train/setup/config.hpp"
#include "train/setup/weights.hpp"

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

/// Whether the file holds finite weights from this step. Warns if the file is unusable, but not if
/// it is merely from another step, as `best` briefly is in a live run.
bool holds_step(const Path& checkpoint, std::int64_t step, Log& log) {
  try {
    return read_sound_checkpoint(checkpoint).step == step;
  } catch (const Failure& failure) {
    log.warn(fmt::format("{}; the next best checkpoint on disk stands in for it", failure.what()));
    return false;
  }
}

/// Rebuilds from `last` the part of results.json that picking a checkpoint needs. Null if `last` is
/// not enough: the run has later evaluations, or its scores may need a label that only a resume can
/// work out.
Value results_from_last(const RunDirectory& run) try {
  const Checkpoint last = read_checkpoint(run.last());
  Value results = Value::table({{"config", saved_layer(last.config, run.last())},
                                {"evaluations", last.history.at("evaluations")}});
  const std::vector<Evaluation> evaluations = evaluations_from_value(results.at("evaluations"));
  const auto is_unknown = [&](std::int64_t step) {
    return !std::ranges::binary_search(evaluations, step, {}, &Evaluation::step);
  };
  if (!last.trained_on.sets.empty() || std::ranges::any_of(run.saved_steps(), is_unknown))
    return {};

  const std::vector<Evaluation> ranked = criterion_of(eval_options_of(results)).rank(evaluations);
  if (!ranked.empty()) results.set("best", Value::table({{"step", ranked.front().step}}));
  return results;
} catch (const Failure&) {
  return {};
}

Value results_of(const RunDirectory& run, Log& log) try {
  return run.read_results();
} catch (const NewerFormat&) {
  throw;
} catch (const Failure& failure) {
  Value results = results_from_last(run);
  if (results.is_null()) throw;
  log.warn(fmt::format("{}; using the evaluations in {}", failure.what(), run.last().string()));
  return results;
}

std::optional<BestCheckpoint> best_of_run(const RunDirectory& run, const BestQuery& query,
                                          Log& log) {
  const Value results = results_of(run, log);
  if (const Value* status = results.find("status");
      status != nullptr && *status == "running" && !run.is_claimed())
    log.warn(fmt::format("{} {} before its end; `rltrain resume` continues it", run.path().string(),
                         run.unfinished_status() == "failed" ? "failed" : "was killed"));

  // results.json names the step files that `checkpoint.keep` has not removed.
  std::set<std::int64_t> kept;
  for (const Value& evaluation : results.at("evaluations").items()) {
    const Value* file = evaluation.find("checkpoint");
    if (file != nullptr && !file->is_null()) kept.insert(evaluation.at("step").integer());
  }

  const Criterion criterion = criterion_for(results, query);
  const std::string task = task_of(results.at("config"));
  const Value* recorded = results.find_path("best.step");
  for (const Evaluation& evaluation :
       criterion.rank(evaluations_from_value(results.at("evaluations")))) {
    const std::int64_t step = evaluation.step;
    const Path step_file = run.path() / RunDirectory::step_name(step);
    if (recorded != nullptr && recorded->integer() == step && holds_step(run.best(), step, log))
      return BestCheckpoint{run.best(), evaluation, criterion, labels_of(results), task};
    if ((kept.contains(step) || fs::exists(step_file)) && holds_step(step_file, step, log))
      return BestCheckpoint{step_file, evaluation, criterion, labels_of(results), task};
  }
  return std::nullopt;
}

void require_comparable(const BestCheckpoint& a, const BestCheckpoint& b) {
  if (a.task != b.task) {
    throw UsageError(fmt::format(
        "{} is for {}, but {} for {}, and the scores of different tasks cannot be ranked: name the "
        "runs or the trial of one",
        a.path.string(), a.task, b.path.string(), b.task));
  }
  if (a.criterion == b.criterion) return;
  const char* remedy = a.criterion.opponent == b.criterion.opponent
                           ? "give --metric and --split"
                           : "compare them with `rltrain eval --opponent`";
  throw UsageError(fmt::format("{} was chosen for {}, but {} for {}: {}", a.path.string(),
                               a.criterion.describe(), b.path.string(), b.criterion.describe(),
                               remedy));
}

}  // namespace

BestCheckpoint find_best(const std::vector<Path>& paths, const BestQuery& query, Log& log) {
  const std::vector<Path> runs = find_runs(paths, InSweeps::winning_trial, log);
  for (const Path& path : paths) {
    const SweepDirectory sweep(path);
    if (!sweep.holds_sweep() || sweep.read_summary().at("status") == "completed") continue;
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

Path pinned_checkpoint_at(const Path& path, const std::optional<std::string>& checksum) {
  Log silent(Log::Console::off);
  const Path best = checkpoint_at(path, silent);
  const auto is_pinned = [&](const Path& file) {
    const Checkpoint checkpoint = read_sound_checkpoint(file);
    return load_weights(plan_of(checkpoint, file, Value::table()), checkpoint).checksum() ==
           checksum;
  };
  if (!checksum || is_pinned(best)) return best;
  const RunDirectory run(path);
  for (const std::int64_t step : run.saved_steps()) {
    if (const Path file = run.path() / RunDirectory::step_name(step); is_pinned(file)) return file;
  }
  return best;
}

}  // namespace rltrain
