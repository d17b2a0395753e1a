#include "train/run/start_settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "rl/action_scale.hpp"
#include "store/checkpoint.hpp"
#include "train/eval/best.hpp"
#include "train/run/attach_opponent.hpp"
#include "train/run/attach_speaker.hpp"
#include "train/setup/dataset.hpp"

namespace rltrain {
namespace {

/// [env] or a table of [eval.splits], and the options that were read from it.
struct EnvTable {
  std::string path;
  const EnvOptions* options;
};

std::vector<EnvTable> env_tables(const Config& config) {
  std::vector<EnvTable> tables{{"env", config.env.get()}};
  for (const Value::Member& split : config.eval.splits.members())
    tables.push_back({"eval.splits." + split.key, &config.env_of(split.key)});
  return tables;
}

bool is_set_by_user(const Value& table, const std::string& key) {
  const Value* value = table.find(key);
  return value != nullptr && value->origin.source != nullptr;
}

/// `config`, read again from an edited copy of its resolved table.
Config reread(Config config, const Value& edited) {
  if (edited == config.resolved) return config;
  Config result = resolve_config({edited});
  result.notices = std::move(config.notices);
  return result;
}

Config add_start_settings(Config config) {
  Value resolved = config.resolved;
  const Value inherited = config.env->start_settings();
  for (const auto& [path, options] : env_tables(config)) {
    Value& table = *resolved.find_path(path);
    const Value settings = drop_unset(options->start_settings());
    for (const auto& [key, value] : settings.members()) {
      const Value* current = table.find(key);
      if (current == nullptr && path != "env") current = inherited.find(key);
      if (current == nullptr || *current != value) table.set(key, value);
    }
  }
  return reread(std::move(config), resolved);
}

/// Whether the weights of `run.init_from` were trained with rescaled actions. None without them.
std::optional<bool> initial_rescaling(const Config& config) try {
  if (!config.run.init_from) return std::nullopt;
  Log silent(Log::Console::off);
  const Checkpoint checkpoint = read_checkpoint(checkpoint_at(*config.run.init_from, silent));
  return resolve_config({saved_layer(checkpoint.config, "")}).env->rescale_actions.value_or(false);
} catch (const std::runtime_error&) {
  return std::nullopt;  // `initial_weights` reports it.
}

/// Decides what depends on the spaces. A setting that changes nothing is left out, so that the run
/// is still compared as an equal with those that lack it.
void settle(Plan& plan) {
  Config& config = plan.config;
  Value resolved = config.resolved;
  const auto any_policy = [&](auto has) {
    return std::ranges::any_of(plan.policies, has, &PolicyPlan::spaces);
  };
  for (const EnvTable& env : env_tables(config)) {
    Value& table = *resolved.find_path(env.path);
    if (!any_policy(&Spaces::has_action_mask) && !is_set_by_user(table, "find_masks"))
      table.erase("find_masks");
  }
  if (plan.has_gaussian_actions()) {
    std::optional<bool>& rescales = config.env->rescale_actions;
    const std::optional<bool> initial = initial_rescaling(config);
    if (!rescales && initial.value_or(any_policy(excludes_zero))) {
      rescales = true;
      resolved.find("env")->set("rescale_actions", true);
    }
    if (initial && *initial != rescales.value_or(false)) {
      config.notices.push_back(fmt::format(
          "run.init_from was trained with env.rescale_actions = {}, unlike this run", *initial));
    }
  }
  if (resolved != config.resolved) config.resolved = resolve_config({resolved}).resolved;
}

Config copy_start_settings(Config config, const Config& saved, const Names& skipped) {
  Value resolved = config.resolved;
  for (const auto& [path, options] : env_tables(config)) {
    Value& table = *resolved.find_path(path);
    const Value* source = saved.resolved.find_path(path);
    if (source == nullptr) continue;
    Value settings = options->start_settings();
    settings.set("rescale_actions", Value());
    for (const Value::Member& setting : settings.members()) {
      if (is_set_by_user(table, setting.key) || find_name(skipped, setting.key)) continue;
      if (const Value* value = source->find(setting.key)) table.set(setting.key, *value);
    }
  }
  const auto &own = config.back_translation, &theirs = saved.back_translation;
  if (own && theirs && !own->checksum && theirs->checksum && own->speaker == theirs->speaker)
    resolved.find("back_translation")->set("checksum", *theirs->checksum);
  if (saved.eval.opponent_checksum && !config.eval.opponent_checksum &&
      config.eval.opponent == saved.eval.opponent)
    resolved.find("eval")->set("opponent_checksum", *saved.eval.opponent_checksum);
  if (config.data && saved.data && !config.data->checksum && saved.data->checksum &&
      config.data->paths == saved.data->paths)
    resolved.find("data")->set("checksum", *saved.data->checksum);
  return reread(std::move(config), resolved);
}

}  // namespace

Plan plan_new_run(Config config, const std::optional<RunSpaces>& known_spaces) {
  Plan plan = make_plan(add_start_settings(std::move(config)), known_spaces);
  if (!plan.data_defect.empty()) throw UsageError(plan.data_defect);
  settle(plan);
  attach_speaker(plan);
  attach_data(plan);
  attach_opponent(plan);
  return plan;
}

Value fresh_start_settings(const Config& config) {
  Value settings = Value::table();
  for (const auto& [path, options] : env_tables(config))
    settings.set(path, drop_unset(options->start_settings()));
  return settings;
}

Plan plan_run_like(Config config, const Config& sibling,
                   const std::optional<RunSpaces>& known_spaces) {
  const bool lacks_start_settings = !sibling.env->start_settings().members().empty() &&
                                    sibling.resolved.find_path("env.working_directory") == nullptr;
  // These two follow from the run's own spaces.
  config = copy_start_settings(std::move(config), sibling, {"find_masks", "rescale_actions"});
  return lacks_start_settings ? make_plan(std::move(config), known_spaces)
                              : plan_new_run(std::move(config), known_spaces);
}

Config keep_start_settings(Config config, const Config& saved) {
  return copy_start_settings(std::move(config), saved, {});
}

}  // namespace rltrain
