#include "report/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "base/text/suggestion.hpp"
#include "config/toml_writer.hpp"
#include "store/find_runs.hpp"
#include "store/run_directory.hpp"

namespace rltrain {
namespace {

bool affects_training(std::string_view key) {
  return key != "run.seed" && key != "run.stop_at" && key != "sync.timeout" && key != "env.path" &&
         key != "env.processes" && key != "env.python_directory" &&
         key != "env.working_directory" && key != "env.seed_globals" && !key.starts_with("log.") &&
         !key.starts_with("checkpoint.");
}

Value setting_of(const RunRecord& run, const std::string& key) {
  const Value* value = run.results.at("config").find_path(key);
  return value != nullptr ? *value : Value();
}

std::vector<RunGroup> group_by(const std::vector<RunRecord>& runs, const Names& keys) {
  std::vector<RunGroup> groups;
  std::map<std::string, std::size_t> positions;
  for (const RunRecord& run : runs) {
    Value settings = Value::table();
    for (const std::string& key : keys) settings.set(key, setting_of(run, key));
    const auto [entry, is_new] =
        positions.try_emplace(to_inline_toml(drop_unset(settings)), groups.size());
    if (is_new) groups.push_back({std::move(settings), {}});
    groups[entry->second].runs.push_back(&run);
  }
  return groups;
}

struct KeyUse {
  std::string key;
  Value first;
  std::size_t runs = 0;
  bool varies = false;
};

std::vector<KeyUse> collect_keys(const std::vector<RunRecord>& runs) {
  std::vector<KeyUse> uses;
  std::map<std::string, std::size_t> positions;
  for (const RunRecord& run : runs) {
    for (const auto& [key, value] : flatten(run.results.at("config"))) {
      const auto [entry, is_new] = positions.try_emplace(key, uses.size());
      if (is_new) uses.push_back({key, value});
      KeyUse& use = uses[entry->second];
      ++use.runs;
      use.varies = use.varies || value != use.first;
    }
  }
  return uses;
}

/// The config keys that tell the runs apart. A key that some runs lack and the rest agree on
/// usually follows from a `kind`, so it counts only if it splits the runs into more groups.
Names differing_keys(const std::vector<RunRecord>& runs) {
  std::vector<KeyUse> uses = collect_keys(runs);
  std::erase_if(uses, [&](const KeyUse& use) {
    return !affects_training(use.key) || (!use.varies && use.runs == runs.size());
  });
  Names keys;
  for (const KeyUse& use : uses) {
    if (use.varies) keys.push_back(use.key);
  }
  std::size_t groups = group_by(runs, keys).size();
  for (const KeyUse& use : uses) {
    if (use.varies) continue;
    keys.push_back(use.key);
    if (const std::size_t finer = group_by(runs, keys).size();
        std::exchange(groups, finer) == finer)
      keys.pop_back();
  }
  return keys;
}

/// Drops duplicate runs, which add no evidence but would narrow the intervals.
void drop_duplicates(std::vector<RunRecord>& runs, Log& log) {
  std::set<std::string> seen;
  const std::size_t copies = std::erase_if(runs, [&](const RunRecord& run) {
    Value::Array identity{run.results.at("config"), run.results.at("best"),
                          run.results.at("final")};
    for (const Evaluation& evaluation : run.curve) identity.push_back(evaluation.metrics);
    return !seen.insert(to_json(identity)).second;
  });
  if (copies > 0)
    log.warn(fmt::format(
        "left out as repeats of others, with the same config, seed and scores: {} of the runs",
        copies));
}

/// Marks the runs that halving stopped early, so that they are not compared with those that went
/// on.
void mark_paused(std::vector<RunRecord>& runs) {
  const Value first = setting_of(runs.front(), "run.stop_at");
  if (std::ranges::all_of(
          runs, [&](const RunRecord& run) { return setting_of(run, "run.stop_at") == first; }))
    return;
  for (RunRecord& run : runs) {
    if (run.results.at("stop_reason") == "stop_at") run.status = "paused";
  }
}

void require_known_key(const std::vector<RunRecord>& runs, const std::string& key) {
  if (std::ranges::any_of(runs,
                          [&](const RunRecord& run) { return !setting_of(run, key).is_null(); }))
    return;
  Names known;
  for (const KeyUse& use : collect_keys(runs)) known.push_back(use.key);
  const auto closest = closest_name(known, key);
  if (!closest)
    throw UsageError(fmt::format("no run has the key '{}'; they differ in: {}", key,
                                 join(differing_keys(runs))));
  throw UsageError(fmt::format("no run has the key '{}': did you mean '{}'?", key, *closest));
}

}  // namespace

RunRecord load_run(const Path& path) {
  const RunDirectory directory(path);
  Value results = directory.read_results();
  try {
    std::string status = results.at("status").string();
    if (status == "running") status = directory.unfinished_status();
    const Criterion criterion = criterion_of(eval_options_of(results));
    std::vector<Evaluation> curve =
        criterion.rank(evaluations_from_value(results.at("evaluations")));
    std::ranges::sort(curve, {}, &Evaluation::step);
    results.erase("evaluations");
    return {path, std::move(status), std::move(results), criterion, std::move(curve)};
  } catch (const std::runtime_error& error) {
    throw Failure(fmt::format("cannot use {}: {}", directory.results().string(), error.what()));
  }
}

std::vector<RunRecord> load_runs(const std::vector<Path>& paths, Log& log) {
  std::vector<RunRecord> runs;
  for (const Path& path : find_runs(paths, InSweeps::every_trial, log)) {
    try {
      runs.push_back(load_run(path));
    } catch (const Failure& failure) {
      log.warn(fmt::format("{}; that run is left out", failure.what()));
      continue;
    }
    if (runs.back().criterion == runs.front().criterion) continue;
    throw UsageError(fmt::format("these runs cannot be compared: {} is scored by {}, but {} by {}",
                                 runs.front().path.string(), runs.front().criterion.describe(),
                                 path.string(), runs.back().criterion.describe()));
  }
  if (runs.empty()) throw Failure("none of the runs can be read");
  for (const RunRecord& run : runs) {
    if (run.status == "failed" || run.status == "killed")
      log.warn(fmt::format("{} {} before its end; `rltrain resume` continues it", run.path.string(),
                           run.status == "failed" ? "failed" : "was killed"));
  }
  drop_duplicates(runs, log);
  mark_paused(runs);
  return runs;
}

std::string RunGroup::label() const {
  Names parts;
  for (const auto& [key, value] : settings.members()) {
    if (!value.is_null()) parts.push_back(fmt::format("{}={}", key, to_label(value)));
  }
  if (!parts.empty()) return join(parts, " ");
  return settings.members().empty() ? "all runs" : "defaults";
}

std::vector<RunGroup> group_runs(const std::vector<RunRecord>& runs, const Names& keys) {
  for (const std::string& key : keys) require_known_key(runs, key);
  return group_by(runs, keys.empty() ? differing_keys(runs) : keys);
}

}  // namespace rltrain
