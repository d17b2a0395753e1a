#include "train/run/start_settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/subprocess.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "net/inputs.hpp"
#include "rl/spaces/action_scale.hpp"
#include "train/back_translation/attach_speaker.hpp"
#include "train/run/attach_opponent.hpp"
#include "train/run/inheritance.hpp"
#include "train/setup/dataset.hpp"
#include "train/setup/lag.hpp"
#include "train/setup/refusals.hpp"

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

/// The keys outside [env] that `settle` may set.
constexpr std::array settled_keys{std::pair{"network", "per_pixel_norm"},
                                  std::pair{"network", "python"}, std::pair{"algorithm", "vtrace"}};

/// PQN's authors apply layer norm to each pixel of a convolution. Initial weights that were trained
/// without per-pixel norm stay without it.
bool wants_per_pixel_norm(const Plan& plan, const std::optional<Plan>& initial) {
  const NetworkOptions& network = plan.config.network;
  if (network.layers || !network.layer_norm.value_or(false) || network.per_pixel_norm) return false;
  if (initial && initial->config.network.layer_norm.value_or(false)) return false;
  return std::ranges::any_of(plan.policies, [](const PolicyPlan& policy) {
    return std::ranges::any_of(policy.spaces.observation, is_image);
  });
}

/// Decides the settings that depend on the spaces. A setting that changes nothing is left out, so
/// that the run's config still equals configs that lack it.
void settle(Plan& plan, const std::optional<Plan>& initial) {
  Value resolved = plan.config.resolved;
  const auto any_policy = [&](auto has) {
    return std::ranges::any_of(plan.policies, has, &PolicyPlan::spaces);
  };
  if (plan.has_gaussian_actions() && !plan.config.env->rescale_actions &&
      (initial ? initial->rescales_actions()
               : any_policy(excludes_zero) || plan.config.env->metadata().centres_actions))
    resolved.find("env")->set("rescale_actions", true);
  if (wants_per_pixel_norm(plan, initial)) resolved.find("network")->set("per_pixel_norm", true);
  if (needs_vtrace(plan)) {
    resolved.find("algorithm")->set("vtrace", true);
    std::erase(plan.config.notices, vtrace_warning(plan));
  }
  if (resolved != plan.config.resolved) replan(plan, resolved);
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
      if (is_set_by_user(table.find(setting.key)) || find_name(skipped, setting.key)) continue;
      if (const Value* value = source->find(setting.key)) table.set(setting.key, *value);
    }
  }
  const auto &current = config.back_translation, &previous = saved.back_translation;
  if (current && previous && !current->checksum && previous->checksum &&
      current->speaker == previous->speaker)
    resolved.find("back_translation")->set("checksum", *previous->checksum);
  if (saved.eval.opponent_checksum && !config.eval.opponent_checksum &&
      config.eval.opponent == saved.eval.opponent)
    resolved.find("eval")->set("opponent_checksum", *saved.eval.opponent_checksum);
  if (config.data && saved.data && !config.data->checksum && saved.data->checksum &&
      config.data->paths == saved.data->paths)
    resolved.find("data")->set("checksum", *saved.data->checksum);
  return reread(std::move(config), resolved);
}

}  // namespace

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
  const NetworkOptions& network = config.network;
  if (!network.foreign_code().empty() && !network.python && !config.env->is_remote()) {
    if (const std::optional<Path> program = find_program(default_python))
      resolved.find("network")->set("python", std::filesystem::absolute(*program).string());
  }
  return reread(std::move(config), resolved);
}

Plan plan_new_run(Config config, const std::optional<RunSpaces>& known_spaces) {
  const std::optional<Plan> initial = plan_of_initial_weights(config);
  if (initial) config = inherit_settings(std::move(config), initial->config);
  Plan plan = make_plan(add_start_settings(std::move(config)), known_spaces);
  try {
    require_supported({.config = plan.config, .trains = true, .is_new = true});
    settle(plan, initial);
    if (initial) require_same_meaning(*initial, plan);
  } catch (const KeyError& error) {
    throw locate(error, plan.config.resolved);
  }
  attach_speaker(plan);
  attach_data(plan);
  if (!plan.data_defect.empty()) throw UsageError(plan.data_defect);
  attach_opponent(plan);
  return plan;
}

std::string spaces_key(const Config& config) {
  Value env = config.resolved.at("env");
  for (const char* key : {"count", "processes", "normalize_observations", "normalize_rewards",
                          "reward_scale", "rescale_actions"})
    env.erase(key);
  Value eval = config.resolved.at("eval");
  eval.erase("every");
  eval.set("episodes", config.eval.episodes > 0);
  const Value* agents = config.resolved.find("agents");
  return fmt::format("{}{}{}{}{}", to_toml(env), to_toml(eval),
                     agents != nullptr ? to_toml(*agents) : "", config.self_play.has_value(),
                     config.algorithm->relabels_goals());
}

Value fresh_start_settings(const Config& config) {
  Value settings = Value::table();
  for (const auto& [path, options] : env_tables(config))
    settings.set(path, drop_unset(options->start_settings()));
  if (const auto rescales = config.env->rescale_actions) settings.set("rescale_actions", *rescales);
  return settings;
}

Plan plan_run_like(Config config, const Config& sibling,
                   const std::optional<RunSpaces>& known_spaces) {
  // Rescaling follows from the run's own spaces, unless the sibling has it turned off.
  const Names skipped = sibling.env->rescale_actions == false ? Names{} : Names{"rescale_actions"};
  return plan_new_run(copy_start_settings(std::move(config), sibling, skipped), known_spaces);
}

Config keep_start_settings(Config config, const Config& saved) {
  if (config.run.init_from) config = inherit_settings(std::move(config), saved);
  Value resolved = config.resolved;
  for (const auto& [table, key] : settled_keys) {
    const Value* value = saved.resolved.at(table).find(key);
    if (value != nullptr && resolved.at(table).find(key) == nullptr &&
        config.algorithm->kind == saved.algorithm->kind)
      resolved.find(table)->set(key, *value);
  }
  return copy_start_settings(reread(std::move(config), resolved), saved, {});
}

}  // namespace rltrain
