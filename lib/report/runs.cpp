#include "report/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "config/toml_writer.hpp"
#include "store/find_runs.hpp"
#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"
#include "train/eval/task.hpp"

namespace rltrain {
namespace {

/// Reads each sweep.json once.
class SweepFinder {
 public:
  explicit SweepFinder(Log& log) : log_(log) {}

  void attach(RunRecord& run) {
    const Path trial = std::filesystem::canonical(run.path).parent_path();
    const SweepDirectory directory(trial.parent_path().parent_path());
    if (directory.trials() != trial.parent_path()) return;
    const auto [entry, is_new] = sweeps_.try_emplace(directory.path());
    if (is_new && directory.holds_sweep()) entry->second = read(directory);
    run.sweep = entry->second.summary;
    run.trial = entry->second.trials[trial.filename()];
  }

 private:
  struct Sweep {
    std::shared_ptr<const Value> summary;
    std::map<std::string, const Value*> trials;
  };

  Sweep read(const SweepDirectory& directory) const try {
    Sweep sweep{std::make_shared<Value>(directory.read_summary()), {}};
    for (const Value& trial : sweep.summary->at("trials").items())
      sweep.trials[trial.at("trial").string()] = &trial;
    return sweep;
  } catch (const NewerFormat&) {
    throw;
  } catch (const Failure& failure) {
    log_.warn(fmt::format("{}; its runs are taken as plain ones", failure.what()));
    return {};
  }

  Log& log_;
  std::map<Path, Sweep> sweeps_;
};

/// The last component of the first of `paths` that contains `run`; or that whole path, if another
/// path has the same last component.
std::string source_of(const Path& run, const std::vector<Path>& paths) {
  const auto name_of = [](const Path& path) {
    return (std::filesystem::absolute(path) / "").lexically_normal().parent_path().filename();
  };
  const Path& root = *std::ranges::find_if(paths, [&](const Path& path) {
    return (run / "").string().starts_with((path / "").string());
  });
  return std::ranges::count(paths, name_of(root), name_of) > 1 ? root : name_of(root);
}

/// Marks the runs that successive halving stopped early, so that they are not compared with the
/// runs that went on.
void mark_paused(std::vector<RunRecord>& runs) {
  const Value first = runs.front().setting("run.stop_at");
  if (std::ranges::all_of(
          runs, [&](const RunRecord& run) { return run.setting("run.stop_at") == first; }))
    return;
  for (RunRecord& run : runs) {
    if (run.results.at("stop_reason") == "stop_at") run.status = "paused";
  }
}

}  // namespace

RunRecord load_run(const Path& path) {
  const RunDirectory directory(path);
  Value results = directory.read_results();
  try {
    std::string status = results.at("status").string();
    if (status == "running") status = directory.unfinished_status();
    const Criterion criterion = criterion_of(eval_options_of(results));
    std::vector<Evaluation> evaluations = evaluations_from_value(results.at("evaluations"));
    std::vector<Evaluation> curve = criterion.rank(evaluations);
    std::ranges::sort(curve, {}, &Evaluation::step);
    results.erase("evaluations");
    std::string task = task_of(results.at("config"));
    return {path,           std::move(status), std::move(results),
            criterion,      std::move(curve),  std::move(evaluations),
            std::move(task)};
  } catch (const std::runtime_error& error) {
    throw Failure(fmt::format("cannot use {}: {}", directory.results().string(), error.what()));
  }
}

std::vector<RunRecord> load_runs(const std::vector<Path>& paths, Log& log,
                                 const std::optional<std::string>& tasks) {
  std::vector<RunRecord> runs;
  std::map<std::string, std::size_t> first_of_task;
  SweepFinder sweeps(log);
  for (const Path& path : find_runs(paths, InSweeps::every_trial, log)) {
    try {
      runs.push_back(load_run(path));
    } catch (const Failure& failure) {
      log.warn(fmt::format("{}; that run is left out", failure.what()));
      continue;
    }
    runs.back().source = source_of(path, paths);
    sweeps.attach(runs.back());
    const std::string task = tasks ? to_label(runs.back().setting(*tasks)) : "";
    const RunRecord& first = runs[first_of_task.try_emplace(task, runs.size() - 1).first->second];
    if (runs.back().criterion == first.criterion) continue;
    throw UsageError(fmt::format("these runs cannot be compared: {} is scored by {}, but {} by {}",
                                 first.path.string(), first.criterion.describe(), path.string(),
                                 runs.back().criterion.describe()));
  }
  if (runs.empty()) throw Failure("none of the runs can be read");
  for (const RunRecord& run : runs) {
    if (run.status == "failed" || run.status == "killed")
      log.warn(fmt::format("{} {} before its end; `rltrain resume` continues it", run.path.string(),
                           run.status == "failed" ? "failed" : "was killed"));
  }
  mark_paused(runs);
  return runs;
}

Value RunRecord::setting(const std::string& key) const {
  if (key == path_key) return source;
  if (key == task_key) return task;
  if (key == trial_key || key == variant_key) return trial != nullptr ? trial->at(key) : Value();
  const Value* value = results.at("config").find_path(key);
  return value != nullptr ? *value : Value();
}

std::string RunRecord::task_name(const std::string& key) const {
  const Value value = setting(key);
  if (value.is_null())
    throw UsageError(fmt::format("--tasks {0}: {1} has no {0}", key, path.string()));
  return value.is_string() ? value.string() : to_inline_toml(value);
}

double RunRecord::score(const std::string& checkpoint) const {
  const Value* metrics = results.find_path(checkpoint + ".holdout");
  if (metrics == nullptr) metrics = results.find_path(checkpoint + ".splits." + criterion.split);
  return metrics != nullptr ? metric_in(*metrics, criterion.metric) : NAN;
}

double RunRecord::baseline() const {
  const Value* metrics = results.find("baseline");
  return metrics != nullptr ? metric_in(*metrics, criterion.metric) : NAN;
}

Value::Array RunRecord::findings() const {
  const Value* listed = results.find("findings");
  return listed != nullptr ? listed->items() : Value::Array();
}

void keep_winners(std::vector<RunRecord>& runs) {
  std::erase_if(runs, [](const RunRecord& run) {
    if (!run.sweep) return false;
    if (run.sweep->at("status") != "completed" || winners_of(*run.sweep).empty()) {
      throw UsageError(fmt::format("--winners: the sweep {} has no winner yet",
                                   run.sweep->at("directory").string()));
    }
    if (run.trial == nullptr || run.trial->at("winner") != true) return true;
    const Value::Array& fresh = run.trial->at("confirm_runs").items();
    const auto has_seed = [&](const Value& confirmation) {
      return confirmation.at("seed") == run.results.at("seed");
    };
    return !fresh.empty() && std::ranges::none_of(fresh, has_seed);
  });
  if (runs.empty()) throw UsageError("--winners: none of these runs confirmed a winner");
}

}  // namespace rltrain
