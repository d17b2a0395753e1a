#include "train/best.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/run_directory.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

void find_runs(const Path& path, std::vector<Path>& runs) {
  if (fs::exists(RunDirectory(path).results())) {
    runs.push_back(path);
    return;
  }
  std::vector<Path> below{fs::directory_iterator(path), fs::directory_iterator()};
  std::ranges::sort(below);
  for (const Path& entry : below) {
    if (fs::is_directory(fs::symlink_status(entry))) find_runs(entry, runs);
  }
}

Criterion criterion_for(const Value& results, const BestQuery& query) {
  EvalOptions options;
  read_options(options, results.at("config").at("eval"), "eval");
  if (query.metric) {
    const std::string& metric =
        metric_names()[decode_choice({*query.metric, "--metric"}, metric_names())];
    if (metric != options.metric) options.goal.reset();
    options.metric = metric;
  }
  if (query.split) {
    Names splits{std::string(default_split)};
    for (const Value::Member& split : options.splits.members()) splits.push_back(split.key);
    options.split = splits[decode_choice({*query.split, "--split"}, splits)];
  }
  return criterion_of(options);
}

std::optional<BestCheckpoint> best_of_run(const RunDirectory& run, const BestQuery& query) {
  const Value results = run.read_results();
  const Criterion criterion = criterion_for(results, query);
  const Value* recorded = results.find_path("best.step");
  for (const Evaluation& evaluation :
       criterion.rank(evaluations_from_value(results.at("evaluations")))) {
    const bool is_recorded = recorded != nullptr && recorded->integer() == evaluation.step;
    const Path own = run.path() / RunDirectory::step_name(evaluation.step);
    if (is_recorded && fs::exists(run.best()))
      return BestCheckpoint{run.best(), evaluation, criterion};
    if (fs::exists(own)) return BestCheckpoint{own, evaluation, criterion};
  }
  return std::nullopt;
}

void require_comparable(const BestCheckpoint& a, const BestCheckpoint& b) {
  const auto spell = [](const Criterion& criterion) {
    return fmt::format("the {} {} on {}", criterion.goal == Goal::max ? "highest" : "lowest",
                       criterion.metric, criterion.split);
  };
  if (spell(a.criterion) == spell(b.criterion)) return;
  throw UsageError(fmt::format("{} was chosen for {}, but {} for {}: give --metric and --split",
                               a.path.string(), spell(a.criterion), b.path.string(),
                               spell(b.criterion)));
}

}  // namespace

BestCheckpoint find_best(const std::vector<Path>& paths, const BestQuery& query) {
  std::vector<Path> runs;
  for (const Path& path : paths) {
    if (!fs::is_directory(path))
      throw UsageError(fmt::format("{} is not a directory", path.string()));
    const std::size_t before = runs.size();
    find_runs(path, runs);
    if (runs.size() == before)
      throw UsageError(fmt::format("{} holds no run: there is no results.json", path.string()));
  }
  std::optional<BestCheckpoint> best;
  for (const Path& run : runs) {
    const auto candidate = best_of_run(RunDirectory(run), query);
    if (!candidate) continue;
    if (best) require_comparable(*best, *candidate);
    if (!best || best->criterion.prefers(candidate->evaluation, best->evaluation)) best = candidate;
  }
  if (!best) {
    throw Failure(
        fmt::format("no evaluated checkpoint is on disk in {}; name a file, such as "
                    "checkpoints/last.safetensors",
                    join(Names(paths.begin(), paths.end()))));
  }
  return *best;
}

Path checkpoint_at(const Path& path) {
  if (!fs::exists(path)) throw UsageError(fmt::format("{} does not exist", path.string()));
  return fs::is_directory(path) ? find_best({path}, {}).path : path;
}

}  // namespace rltrain
