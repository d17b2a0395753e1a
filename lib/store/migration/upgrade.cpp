#include "store/migration/upgrade.hpp"

#include "config/toml_reader.hpp"
#include "store/migration/run_state.hpp"

namespace rltrain {
namespace {

void set_if_absent(Value& table, std::string_view key, Value value) {
  if (table.find(key) == nullptr) table.set(key, std::move(value));
}

/// A run of the user's code that was stored before start settings were has them all off. Later,
/// `find_masks` was left out only where it had found nothing.
void upgrade_env(Value& env) {
  const Value* found = env.find("kind");
  const Value kind = found != nullptr ? *found : Value();
  const bool is_python = kind == "gymnasium" || kind == "pettingzoo";
  if (!is_python && kind != "plugin") return;
  const bool has_settings = env.find(is_python ? "seed_globals" : "working_directory") != nullptr;
  if (kind == "gymnasium") set_if_absent(env, "find_masks", has_settings);
  if (is_python) set_if_absent(env, "seed_globals", false);
  if (!has_settings) set_if_absent(env, "rescale_actions", false);
}

/// Format 1 did not count CPU time. `record` is results.json, or a checkpoint's history.
void add_unknown_cpu_time(Value& record) {
  Value* evaluations = record.find("evaluations");
  if (evaluations == nullptr) return;
  record.set("cpu_seconds", Value());
  for (Value& evaluation : evaluations->items()) evaluation.set("cpu_seconds", Value());
}

}  // namespace

Value upgrade_config(Value config) {
  Value* env = config.find("env");
  if (env == nullptr) return config;
  upgrade_env(*env);
  // A split inherits the keys from an [env] that has them.
  Value* splits = config.find_path("eval.splits");
  if (env->find("seed_globals") != nullptr || splits == nullptr || !splits->is_table())
    return config;
  for (Value::Member& split : splits->members()) upgrade_env(split.value);
  return config;
}

Value upgrade_document(Value document) {
  if (document.at("format") != 1) return document;
  document.set("format", 2);
  if (Value* config = document.find("config")) *config = upgrade_config(*config);
  add_unknown_cpu_time(document);
  if (Value* sweep = document.find("sweep")) {
    set_if_absent(*sweep, "startup", 10);
    set_if_absent(*sweep, "batch", 4);
    set_if_absent(*sweep, "population", 12);
  }
  return document;
}

void upgrade_checkpoint(Checkpoint& checkpoint, std::int64_t format) {
  if (format != 1 || checkpoint.history.is_null()) return;
  const Value config = parse_toml({"its config", checkpoint.config, {}, false});
  add_unknown_cpu_time(checkpoint.history);
  format_1::name_metrics(checkpoint, config);
  format_1::upgrade_runners(checkpoint, config);
  format_1::upgrade_replays(checkpoint, config);
}

}  // namespace rltrain
