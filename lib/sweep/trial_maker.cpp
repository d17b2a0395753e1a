#include "sweep/trial_maker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/machine.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "store/run_directory.hpp"
#include "train/eval/task.hpp"
#include "train/run/start_settings.hpp"
#include "train/setup/memory_estimate.hpp"
#include "train/setup/training_checks.hpp"

namespace rltrain {
namespace {

Value as_layer(const Value& settings) { return nest_keys(settings, false); }

/// None if the file is absent, damaged, or cut off before [log], the last table that is written.
std::optional<Config> read_whole_config(const Path& path) try {
  const Value saved = saved_layer(read_file(path), path);
  if (saved.find("log") == nullptr) return std::nullopt;
  return resolve_config({saved});
} catch (const std::runtime_error&) {
  return std::nullopt;
}

/// The config that `directory` holds for a trial, or failing that for one of the trial's runs.
std::optional<Config> saved_trial(const SweepDirectory& directory, const std::string& name) {
  if (auto config = read_whole_config(directory.trial_config(name))) return config;
  std::error_code absent;
  for (const Path& run : std::filesystem::directory_iterator(directory.trial(name), absent)) {
    if (auto config = read_whole_config(RunDirectory(run).config())) return config;
  }
  return std::nullopt;
}

/// A schedule for each parameter that changes along `lineage`.
Value schedules_of(const Value::Array& lineage) {
  Value schedules = Value::table();
  for (const auto& [key, first] : lineage.front().at("parameters").members()) {
    Value::Array jumps;
    for (std::size_t i = 1; i < lineage.size(); ++i) {
      const Value& value = lineage[i].at("parameters").at(key);
      if (value != lineage[i - 1].at("parameters").at(key))
        jumps.emplace_back(Value::Array{lineage[i].at("step"), value});
    }
    if (!jumps.empty()) schedules.set(key, Value::table({{"from", first}, {"then", jumps}}));
  }
  return schedules;
}

}  // namespace

TrialMaker::TrialMaker(Layers layers, Value overrides, SweepDirectory directory)
    : layers_(std::move(layers)),
      overrides_(std::move(overrides)),
      directory_(std::move(directory)),
      memory_(usable_memory_bytes()) {}

Layers TrialMaker::layers_of(const SweepDesign& design, const SweepTrial& trial) const {
  Layers layers = layers_;
  if (!trial.variant.is_null())
    layers.push_back(as_layer(design.options.variants.at(trial.variant.string())));
  layers.push_back(as_layer(trial.parameters));
  layers.push_back(as_layer(trial.schedules));
  if (std::any_of(layers.begin() + std::ssize(layers_), layers.end(),
                  [](const Value& layer) { return layer.find_path("run.seed") != nullptr; })) {
    throw UsageError("a trial cannot set 'run.seed': the luckiest would win; use sweep.seeds");
  }
  layers.push_back(overrides_);
  return layers;
}

SweepTrial& TrialMaker::add(SweepDesign& design, const TrialSpec& spec) {
  const GridPoint& point = design.point_of(spec);
  SweepTrial trial{spec, point.variant, point.group};
  trial.task = point.task;
  for (const SweepParameter& parameter : design.parameters)
    trial.parameters.set(parameter.key, parameter.with_origin(trial.parameters.at(parameter.key)));
  trial.schedules = schedules_of(design.lineage(trial));
  try {
    fill_in(design, trial,
            plan_for(design, trial.name(), resolve_config(layers_of(design, trial))));
  } catch (const UsageError& error) {
    trial.error = error.what();
  }
  design.numbers.insert(spec.number);
  return design.trials.emplace_back(std::move(trial));
}

bool TrialMaker::takes_schedule(const SweepDesign& design, const SweepTrial& trial,
                                const std::string& key) const try {
  // An environment's options take any table, but are read only as it starts.
  if (key.starts_with("env.") || key.starts_with("eval.")) return false;
  SweepTrial scheduled = trial;
  const Value& value = trial.parameters.at(key);
  const Value::Array jumps(1, Value::Array{1, value});
  scheduled.schedules.set(key, Value::table({{"from", value}, {"then", jumps}}));
  resolve_config(layers_of(design, scheduled));
  return true;
} catch (const UsageError&) {
  return false;
}

// Caches the probed spaces: an environment may take a second to start, and most trials share one.
Plan TrialMaker::plan_for(SweepDesign& design, const std::string& name, Config config) {
  const std::optional<Config> saved = saved_trial(directory_, name);
  std::optional<Config>& sibling = siblings_[to_inline_toml(fresh_start_settings(config))];
  if (!sibling) sibling = saved;
  if (saved) config = keep_start_settings(std::move(config), *saved);
  std::optional<RunSpaces>& spaces = probed_spaces_[config.algorithm->kind + spaces_key(config)];
  Plan plan = saved     ? make_plan(std::move(config), spaces)
              : sibling ? plan_run_like(std::move(config), *sibling, spaces)
                        : plan_new_run(std::move(config), spaces);
  if (spaces) check_training(plan);  // A plan with known spaces is not checked for training.
  spaces = plan.spaces();
  for (const std::string& notice : plan.config.warnings(1)) {
    if (std::ranges::count(design.notices, notice) == 0) design.notices.push_back(notice);
  }
  return plan;
}

void TrialMaker::fill_in(SweepDesign& design, SweepTrial& trial, const Plan& plan) const {
  const Config& config = plan.config;
  const auto refuse = [&](const char* key, const std::string& message) {
    throw locate(KeyError(key, message), config.resolved);
  };
  require_backend(plan);
  require_memory(plan, memory_);
  if (config.eval.episodes == 0)
    refuse("eval.episodes", "a sweep ranks by evaluations, so 'eval.episodes' cannot be 0");
  if (design.options.score == SweepOptions::Score::time && !config.eval.target)
    refuse("eval",
           "sweep.score = \"time\" counts the CPU seconds until 'eval.target', so set that");
  const std::string& method = design.definition.at("method").string();
  if (design.options.has_rungs() && config.run.stop_at)
    refuse("run.stop_at", method + " sets 'run.stop_at' itself");
  if (design.options.has_rungs() && config.run.seconds)
    refuse("run.seconds", method + " counts steps, so 'run.seconds' cannot be set");
  if (design.options.method == SweepOptions::Method::pbt && !design.trials.empty() &&
      config.run.steps != design.trials.front().steps)
    refuse("run.steps", "under pbt, all trials must have the same 'run.steps'");
  if (config.run.init_from && !std::filesystem::exists(*config.run.init_from))
    refuse("run.init_from", "'run.init_from' does not exist");
  const Criterion criterion = criterion_of(config.eval);
  if (design.trials.empty()) design.criterion = criterion;
  if (criterion != design.criterion) {
    refuse("eval", fmt::format("trials must be scored alike, not by {} and by {}",
                               design.criterion.describe(), criterion.describe()));
  }
  const std::string task = task_of(config.resolved);
  if (design.options.score == SweepOptions::Score::time) {
    const double target =
        design.targets.emplace(std::pair(trial.group, task), *config.eval.target).first->second;
    if (target != config.eval.target)
      refuse("eval.target",
             "times to different targets cannot be ranked together: name the parameter that sets "
             "'eval.target' in sweep.by");
  }
  if (!trial.task.empty() && task != trial.task) {
    refuse("env", fmt::format("{} would rank {} against {}: name the parameter that picks the task "
                              "in sweep.by",
                              method, task, trial.task));
  }
  trial.task = task;
  trial.config = to_toml(config.resolved);
  trial.steps = config.run.steps;
  trial.threads = config.sync->thread_count(config.run.thread_count());
  trial.runs_alone = config.env->is_shared;
  const std::size_t round =
      config.algorithm->rollout.value_or(1) * config.env->count * config.sync->workers;
  design.round_steps = std::max(design.round_steps, static_cast<std::int64_t>(round));
  trial.time_budget = config.run.seconds;
}

}  // namespace rltrain
