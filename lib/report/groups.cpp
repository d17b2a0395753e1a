#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/text/json.hpp"
#include "base/text/suggestion.hpp"
#include "config/toml_writer.hpp"
#include "report/runs.hpp"

namespace rltrain {
namespace {

bool affects_training(std::string_view key) {
  return key != "run.seed" && key != "run.stop_at" && key != "sync.timeout" && key != "env.path" &&
         key != "env.processes" && key != "env.python_directory" &&
         key != "env.working_directory" && key != "env.seed_globals" && !key.starts_with("log.") &&
         !key.starts_with("checkpoint.");
}

std::vector<RunGroup> group_by(const std::vector<RunRecord>& runs, const Names& keys,
                               bool keeps_trials_apart = false) {
  std::vector<RunGroup> groups;
  std::map<std::pair<const Value*, std::string>, std::size_t> positions;
  for (const RunRecord& run : runs) {
    Value settings = Value::table();
    for (const std::string& key : keys) settings.set(key, run.setting(key));
    // So that each baseline beside a sweep has a name and a group of its own.
    if (Value* variant = settings.find(variant_key); variant != nullptr && variant->is_null())
      *variant = run.source;
    const auto [entry, is_new] = positions.try_emplace(
        {keeps_trials_apart ? run.trial : nullptr, to_inline_toml(drop_unset(settings))},
        groups.size());
    if (is_new) groups.push_back({std::move(settings), {}});
    groups[entry->second].runs.push_back(&run);
  }
  Value::Array settings;
  for (const RunGroup& group : groups) settings.push_back(group.settings);
  const int digits = digits_to_tell_apart(settings);
  for (RunGroup& group : groups) group.digits = digits;
  return groups;
}

struct KeyUse {
  std::string key;
  Value first;
  std::size_t runs = 0;
  bool varies = false;
};

/// The config's leaves, except that a schedule with jumps counts as one setting, as a number would.
Value::Table settings_of(const Value& config) {
  Value::Table settings;
  for (Value::Member& leaf : flatten(config)) {
    const std::string above = leaf.key.substr(0, leaf.key.rfind('.'));
    const Value* table = config.find_path(above);
    if (table == nullptr || table->find("then") == nullptr) {
      settings.push_back(std::move(leaf));
    } else if (leaf.key.ends_with(".then")) {
      settings.push_back({above, *table});
    }
  }
  return settings;
}

std::vector<KeyUse> collect_keys(const std::vector<RunRecord>& runs) {
  std::vector<KeyUse> uses;
  std::map<std::string, std::size_t> positions;
  for (const RunRecord& run : runs) {
    for (const auto& [key, value] : settings_of(run.results.at("config"))) {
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
  // A number in some runs may be a ramp in others, whose keys lie below the number's.
  for (KeyUse& number : uses) {
    for (KeyUse& start : uses) {
      if (start.key == number.key + ".from") number.varies = start.varies = true;
    }
  }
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

void require_known_key(const std::vector<RunRecord>& runs, const std::string& key) {
  if (std::ranges::any_of(runs, [&](const RunRecord& run) { return !run.setting(key).is_null(); }))
    return;
  if (key == trial_key || key == variant_key)
    throw UsageError(fmt::format("--by {0}: none of these runs is of a sweep's {0}", key));
  Names known{trial_key, variant_key, path_key, task_key};
  for (const KeyUse& use : collect_keys(runs)) known.push_back(use.key);
  const auto closest = closest_name(known, key);
  if (!closest)
    throw UsageError(fmt::format("no run has the key '{}'; they differ in: {}", key,
                                 join(differing_keys(runs))));
  throw UsageError(fmt::format("no run has the key '{}': did you mean '{}'?", key, *closest));
}

/// A duplicate run adds no evidence to its group, but would narrow the intervals. A duplicate in
/// another group stays: two searches may well try the same trial.
std::vector<RunGroup> without_duplicates(std::vector<RunGroup> groups, Log& log) {
  std::size_t copies = 0;
  for (RunGroup& group : groups) {
    std::set<std::string> seen;
    copies += std::erase_if(group.runs, [&](const RunRecord* run) {
      Value::Array identity{run->results.at("config"), run->results.at("best"),
                            run->results.at("final")};
      for (const Evaluation& evaluation : run->curve) identity.push_back(evaluation.metrics);
      return !seen.insert(to_json(identity)).second;
    });
  }
  if (copies > 0)
    log.warn(fmt::format(
        "left out as repeats of others, with the same config, seed and scores: {} of the runs",
        copies));
  return groups;
}

std::vector<RunGroup> group_within_tasks(const std::vector<RunRecord>& runs, Names keys) {
  const auto pools_tasks = [](const RunGroup& group) {
    return std::ranges::any_of(group.runs,
                               [&](const RunRecord* run) { return run->task != group.task(); });
  };
  if (std::ranges::any_of(group_by(runs, keys), pools_tasks)) keys.insert(keys.begin(), task_key);
  return group_by(runs, keys);
}

std::vector<RunGroup> group_by_differences(const std::vector<RunRecord>& runs) {
  Names keys = differing_keys(runs);
  std::vector<RunGroup> groups = group_by(runs, keys);
  std::set<std::string> labels;
  for (const RunGroup& group : groups) labels.insert(group.label());
  if (labels.size() == groups.size() || std::ranges::none_of(runs, &RunRecord::trial))
    return groups;
  keys.insert(keys.begin(), trial_key);
  return group_by(runs, keys);
}

}  // namespace

std::string setting_text(const Value& value, int digits) {
  if (value.is_string()) return value.string();
  const Value* jumps = value.find("then");
  if (jumps == nullptr || value.find("from") == nullptr) return to_label(value, digits);
  return fmt::format("{} ... {}", to_label(value.at("from"), digits),
                     to_label(jumps->items().back().items().back(), digits));
}

std::string RunGroup::label() const {
  Names parts;
  for (const auto& [key, value] : settings.members()) {
    if (!value.is_null()) parts.push_back(fmt::format("{}={}", key, setting_text(value, digits)));
  }
  if (!parts.empty()) return join(parts, " ");
  return settings.members().empty() ? "all runs" : "defaults";
}

std::vector<RunGroup> group_runs(const std::vector<RunRecord>& runs, const Names& keys, Log& log) {
  for (const std::string& key : keys) require_known_key(runs, key);
  return without_duplicates(
      keys.empty() ? group_by_differences(runs) : group_within_tasks(runs, keys), log);
}

std::vector<RunGroup> group_across_tasks(const std::vector<RunRecord>& runs, Names keys,
                                         const std::string& tasks, Log& log) {
  require_known_key(runs, tasks);
  for (const std::string& key : keys) require_known_key(runs, key);
  if (std::ranges::count(keys, tasks) > 0)
    throw UsageError(fmt::format("'{}' cannot be both --tasks and --by", tasks));
  std::map<std::string, std::vector<RunRecord>> by_task;
  for (const RunRecord& run : runs) {
    std::vector<RunRecord>& same = by_task[run.task_name(tasks)];
    if (!same.empty() && same.front().task != run.task) {
      throw UsageError(fmt::format(
          "--tasks {} would pool the tasks '{}' and '{}'; --tasks task keeps them apart", tasks,
          same.front().task, run.task));
    }
    same.push_back(run);
  }
  if (keys.empty()) {
    if (tasks != "algorithm.kind" && group_by(runs, {"algorithm.kind"}).size() > 1)
      keys.emplace_back("algorithm.kind");
    for (const auto& [task, same] : by_task) {
      for (const std::string& key : differing_keys(same)) {
        if (std::ranges::count(keys, key) == 0) keys.push_back(key);
      }
    }
  }
  return without_duplicates(group_by(runs, keys), log);
}

std::string identity_of(const RunRecord& run) {
  Value::Array settings;
  for (const auto& [key, value] : settings_of(run.results.at("config"))) {
    if (affects_training(key)) settings.emplace_back(Value::Array{key, value});
  }
  return fmt::format("{:08x}", crc32c(to_json(settings)));
}

std::vector<RunGroup> group_trials(const std::vector<RunRecord>& runs, Log& log) {
  return without_duplicates(group_by(runs, differing_keys(runs), true), log);
}

}  // namespace rltrain
