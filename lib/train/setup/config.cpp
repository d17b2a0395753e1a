#include "train/setup/config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "config/merge.hpp"
#include "config/toml_reader.hpp"
#include "env/gymnasium/options.hpp"
#include "store/migration/upgrade.hpp"
#include "train/setup/refusals.hpp"

namespace rltrain {
namespace {

constexpr std::string_view defaults_prefix = "default for ";

Value defaults_for(std::string_view owner, std::string_view toml) {
  return saved_layer(std::string(toml), fmt::format("{}{}", defaults_prefix, owner));
}

Merger make_merger() {
  std::vector<MergeRule> rules{{.path = "network", .exclusive_keys = {"hidden", "layers"}},
                               {.path = "network.layers.*", .family = &layer_kinds()},
                               {.path = "algorithm",
                                .family = &algorithm_kinds(),
                                .exclusive_keys = {"rollout", "rollout_episodes"}},
                               {.path = "optimizer", .family = &optimizer_kinds()},
                               {.path = "optimizer.groups.*", .family = &optimizer_kinds()},
                               {.path = "sync", .family = &sync_kinds()}};
  for (const char* path : {"env", "eval.splits.*"}) {
    rules.push_back({.path = path,
                     .family = &environment_kinds(),
                     .owners = {"id", "kind"},
                     .dependent = "options",
                     .schedules = {"curriculum", "randomize"}});
    for (const char* list : {"wrappers", "train_wrappers"})
      rules.push_back({.path = fmt::format("{}.{}.*", path, list), .shorthand = "name"});
    rules.push_back({.path = fmt::format("{}.options.observation.*", path), .shorthand = "of"});
  }
  for (const char* path :
       {"optimizer.lr", "optimizer.groups.*.lr", "algorithm.*", "algorithm.auxiliary.*.weight"})
    rules.push_back({.path = path, .is_schedule = true});
  return Merger(std::move(rules));
}

/// The keys of `whole` that `wanted` also has.
Value restrict_to(const Value& whole, const Value& wanted) {
  if (!whole.is_table() || !wanted.is_table()) return whole;
  Value part = Value::table();
  for (const auto& [key, value] : whole.members()) {
    if (const Value* same = wanted.find(key)) part.set(key, restrict_to(value, *same));
  }
  return part;
}

/// Lays each table in `overlays`, which is at `path`, over `base`, and reads the result into
/// `into`. Rewrites each overlay as a resolved config spells it.
template <class T>
void read_overlays(Value& overlays, const std::string& path,
                   const std::function<Value(const std::string& name)>& base, const Family& family,
                   std::map<std::string, std::shared_ptr<T>, std::less<>>& into) {
  for (auto& [name, overlay] : overlays.members()) {
    const std::string key = join_key(path, name);
    if (!overlay.is_table()) Setting{overlay, key}.refuse("a table");
    if (!is_plain_name(name)) {
      throw KeyError(key, fmt::format("'{}' cannot be a name", name),
                     "use letters, digits, '_' and '-'");
    }
    Value table = base(name);
    make_merger().merge(table, overlay, key);
    into[name] = std::static_pointer_cast<T>(family.read(table, key));
    overlay = restrict_to(write_options(*into[name]), overlay);
  }
}

/// Reads the evaluation splits. If the environment defines its own splits, each starts from the
/// environment's split of the same name, and never from the training split.
void read_splits(Config& config, const Value& merged) {
  const EnvMetadata metadata = config.env->metadata();
  const auto base = [&](const std::string& name) {
    Value env = merged.at("env");
    if (!metadata.splits.empty())
      make_merger().merge(env, Value::table({{"options", Value::table({{"split", name}})}}), "env");
    return env;
  };
  Value built_in_splits = Value::table();
  for (const std::string& name : metadata.splits) built_in_splits.set(name, Value::table());
  if (metadata.splits.empty()) config.splits[std::string(default_split)] = config.env;
  for (Value* overlays : {&built_in_splits, &config.eval.splits})
    read_overlays(*overlays, "eval.splits", base, environment_kinds(), config.splits);
  for (const auto& [name, overlay] : config.eval.splits.members())
    refuse_training_keys(overlay, "eval.splits." + name);
  if (config.splits.contains(holdout_split)) {
    throw KeyError("eval.splits.holdout", "a split cannot be named 'holdout'",
                   "that names the episodes which play no part in any choice");
  }

  std::string& selection = config.eval.split;
  const Names names = config.split_names();
  if (!config.splits.contains(selection)) {
    selection = selection == default_split ? metadata.default_splits.back()
                                           : names[decode_choice({selection, "eval.split"}, names)];
  }
  const Value& declared = config.eval.splits;
  for (const std::string& name : names) {
    const bool is_scored_by_default =
        declared.members().empty() && std::ranges::count(metadata.default_splits, name) > 0;
    if (is_scored_by_default || name == default_split || name == selection ||
        declared.find(name) != nullptr)
      config.scored_splits.push_back(name);
  }
}

void check_criterion(Config& config) {
  const EnvOptions& env = config.env_of(config.eval.split);
  Names metrics = config.evaluation_metrics();
  const EnvMetadata metadata = env.metadata();
  for (const std::string& name : env.is_remote() ? env.logged_metrics() : metadata.metrics)
    metrics.push_back(config.reported_name(name));
  std::string& metric = config.eval.metric;
  if (env.is_remote() && !metadata.has_undeclared_metrics && !find_name(metrics, metric)) {
    throw KeyError(
        "eval.metric", fmt::format("there is no metric '{}'", metric),
        offer_names(metrics, metric) + "; a number in info must be named in [env.metrics]");
  }
  if (find_name(metrics, metric) || !metadata.has_undeclared_metrics)
    metric = metrics[decode_choice({metric, "eval.metric"}, metrics)];
  if (config.eval.video == true && config.eval.episodes == 0)
    throw KeyError("eval.video", "'eval.video' has nothing to show while 'eval.episodes' is 0");
  if (config.eval.target && config.eval.episodes == 0) {
    throw KeyError("eval.target", "'eval.target' can never be reached while 'eval.episodes' is 0");
  }
}

void copy_origins(const Value& from, Value& to) {
  to.origin = from.origin;
  if (!to.is_table()) return;
  for (auto& [key, value] : to.members()) {
    if (const Value* written = from.find(key)) copy_origins(*written, value);
  }
}

/// Adds a hint to `error` if its unknown key exists in another table.
void suggest_other_table(KeyError& error, Config& config) {
  if (error.reason != KeyError::Reason::unknown_key) return;
  if (error.key == "sweep") error.hint = "this file is a sweep: give it to `rltrain sweep`";
  const std::string name = error.key.substr(error.key.rfind('.') + 1);
  Names matches;
  for (const Value::Member& known : flatten(write_options(config))) {
    if (known.key == error.key) return;  // The table is right, but its kind is not.
    if (known.key.ends_with("." + name) || known.key == name)
      matches.push_back(fmt::format("'{}'", known.key));
  }
  if (!matches.empty())
    error.hint = fmt::format("is it in the wrong table? there is {}", join(matches, " and "));
}

void refuse_unknown_unsets(const Merger& merger, const Value& every_key) {
  Names known;
  for (const Value::Member& member : flatten(every_key)) known.push_back(member.key);
  for (const auto& [key, entry] : merger.unmatched_unsets()) {
    if (every_key.find_path(key) != nullptr) continue;
    const auto closest = closest_name(known, key);
    throw error_at(entry.origin, entry.origin.value_column,
                   fmt::format("'unset' names the unknown key '{}'", key),
                   closest ? fmt::format("did you mean '{}'?", *closest) : "");
  }
}

Value with_defaults(const Value& written) {
  const Value* table = written.find("algorithm");
  const auto algorithm = algorithm_kinds().choose(table != nullptr ? *table : Value(), "algorithm");
  Value merged = default_layer(static_cast<const AlgorithmOptions&>(*algorithm));
  if (written.find_path("env.preset") != nullptr)
    make_merger().merge(merged, defaults_for("the preset", atari_defaults));
  if (written.find_path("algorithm.bins") != nullptr) {
    const auto& options = static_cast<const AlgorithmOptions&>(*algorithm);
    make_merger().merge(merged, defaults_for("algorithm.bins", options.categorical_defaults()));
  }
  if (const Value* shares = written.find_path("eval.share_env");
      shares != nullptr && *shares == true)
    make_merger().merge(merged,
                        defaults_for("eval.share_env", "eval = { count = 1, episodes = 5 }"));
  if (written.find("self_play") != nullptr)
    make_merger().merge(merged, defaults_for("self-play", "eval.opponent = 'random'"));
  make_merger().merge(merged, written);
  return merged;
}

}  // namespace

void refuse_training_keys(const Value& env, const std::string& path) {
  for (const char* name : {"train_wrappers", "randomize"}) {
    if (env.find(name) == nullptr) continue;
    const std::string key = join_key(path, name);
    throw KeyError(key, fmt::format("'{}' would do nothing: it applies only in training", key));
  }
}

void Config::declare(Fields& fields) {
  fields.section("run", run, "");
  add_kind(fields, "env", env, environment_kinds());
  fields.section("network", network, "");
  add_kind(fields, "algorithm", algorithm, algorithm_kinds());
  add_kind(fields, "optimizer", optimizer, optimizer_kinds());
  add_kind(fields, "sync", sync, sync_kinds());
  fields.section("data", data, "");
  fields.section("back_translation", back_translation, "");
  fields.section("agents", agents, "");
  fields.section("self_play", self_play, "");
  fields.section("eval", eval, "");
  fields.section("checkpoint", checkpoint, "");
  fields.section("log", log, "");
}

void Config::validate(const std::string&) const {
  require_supported({*this});
  if (back_translation) algorithm->check_weights(back_translation->imitation, "back_translation");
}

Names Config::evaluation_metrics() const {
  Names metrics = metric_names();
  if (eval.opponent) std::ranges::copy(outcome_names(), std::back_inserter(metrics));
  if (!agents) return metrics;
  for (const auto& [name, patterns] : agents->policies) metrics.push_back(return_metric(name));
  return metrics;
}

std::string Config::reported_name(const std::string& name) const {
  const bool is_taken =
      find_name(evaluation_metrics(), name) || (self_play && name == rating_metric);
  return is_taken ? "env_" + name : name;
}

Names Config::split_names() const {
  Names names;
  for (const auto& [name, options] : splits) names.push_back(name);
  return names;
}

const EnvOptions& Config::env_of(std::string_view split) const {
  return *splits.at(split == holdout_split ? eval.split : std::string(split));
}

Names Config::warnings(std::size_t ranks) const {
  Names all = notices;
  for (const std::string& warning : sync->warnings(ranks)) all.push_back(warning);
  return all;
}

bool Config::names_foreign_code() const {
  return !env->foreign_code().empty() || std::ranges::any_of(splits, [](const auto& split) {
    return !split.second->foreign_code().empty();
  });
}

Config resolve_config(const Layers& layers) {
  Merger merger = make_merger();
  Value merged = Value::table();
  for (const Value& layer : layers) merger.merge(merged, layer);

  Config config;
  try {
    merged = with_defaults(merged);
    read_options(config, merged, "");
    config.env->preprocess.fits_support = config.algorithm->capabilities().categorical_critic;
    config.env->is_shared = config.eval.share_env.value_or(false);
    if (!config.network.foreign_code().empty() && config.env->is_remote())
      config.network.fallback_python = config.env->interpreter();
    read_splits(config, merged);
    require_supported({config});
    check_criterion(config);
    Value optimizer = merged.at("optimizer");
    optimizer.erase("groups");
    read_overlays(
        config.optimizer->groups, "optimizer.groups", [&](const std::string&) { return optimizer; },
        optimizer_kinds(), config.optimizer_groups);
  } catch (KeyError& error) {
    suggest_other_table(error, config);
    throw locate(error, merged);
  }

  const Value every_key = write_options(config);
  refuse_unknown_unsets(merger, every_key);
  config.resolved = drop_unset(every_key);
  copy_origins(merged, config.resolved);
  config.notices = merger.notices();
  for (const Value& layer : layers) {
    const Source* source = layer.origin.source.get();
    if (source == nullptr || source->stands_in_for.empty()) continue;
    config.notices.push_back(fmt::format("there is no {}, so the shipped {} is used",
                                         source->stands_in_for, source->name));
  }
  return config;
}

Value outside_policy(const Config& config) {
  Value keys = Value::table();
  if (const Value* preset = config.resolved.find_path("env.preset")) keys.set("preset", *preset);
  if (const Value* wrappers = config.resolved.find_path("env.wrappers");
      wrappers != nullptr && !wrappers->items().empty())
    keys.set("wrappers", *wrappers);
  if (config.env->action_repeat > 1) keys.set("action_repeat", config.env->action_repeat);
  return keys;
}

bool is_set_by_user(const Value* value) {
  return value != nullptr && value->origin.source != nullptr &&
         !value->origin.source->name.starts_with(defaults_prefix);
}

Config reread(Config config, const Value& edited) {
  if (edited == config.resolved) return config;
  Config result = resolve_config({edited});
  result.notices = std::move(config.notices);
  return result;
}

Value saved_layer(const std::string& toml, const std::string& name) {
  return upgrade_config(
      parse_toml({.name = name, .text = toml, .directory = {}, .is_file = false}));
}

Value default_layer(const AlgorithmOptions& algorithm) {
  return defaults_for(algorithm.kind, algorithm.defaults());
}

}  // namespace rltrain
