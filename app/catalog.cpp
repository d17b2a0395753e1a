#include "catalog.hpp"

#include "env/native.hpp"
#include "sweep/options.hpp"
#include "train/setup/config.hpp"

namespace rltrain {
namespace {

Value describe_entry(std::string name, std::string table, std::string help, Options& options) {
  Value::Array keys;
  for (const Field& field : Fields(options)) {
    if (field.key == "kind") continue;
    keys.push_back(Value::table(
        {{"key", field.key},
         {"type", field.type},
         {"default",
          field.is_required || field.type == "table" ? Value() : drop_unset(field.write())},
         {"required", field.is_required},
         {"range", field.bounds.describe()},
         {"help", field.help}}));
  }
  return Value::table({{"name", std::move(name)},
                       {"table", std::move(table)},
                       {"help", std::move(help)},
                       {"keys", keys}});
}

Value::Array describe_family(const Family& family, const std::string& table) {
  Value::Array entries;
  for (const Kind& kind : family.kinds)
    entries.push_back(describe_entry(kind.name, table, kind.help, *kind.make()));
  return entries;
}

Value::Array describe_general() {
  Config config;
  BackTranslationOptions back_translation;
  DatasetOptions data;
  AgentOptions agents;
  SelfPlayOptions self_play;
  AuxiliaryTask auxiliary;
  SweepOptions sweep;
  return {
      describe_entry("run", "run", "The seed, and when to stop", config.run),
      describe_entry("network", "network", "The layers and their back end", config.network),
      describe_entry("auxiliary", "algorithm.auxiliary.NAME", "An auxiliary head and its loss",
                     auxiliary),
      describe_entry("data", "data", "Learn from an offline dataset", data),
      describe_entry("back_translation", "back_translation",
                     "Also train on a speaker's instructions", back_translation),
      describe_entry("agents", "agents", "The policies of several agents", agents),
      describe_entry("self_play", "self_play", "Train against past policies, in a two-player game",
                     self_play),
      describe_entry("eval", "eval", "Evaluation, and picking the best checkpoint", config.eval),
      describe_entry("checkpoint", "checkpoint", "What is saved, and how often", config.checkpoint),
      describe_entry("log", "log", "Training metrics", config.log),
      describe_entry("sweep", "sweep", "What `rltrain sweep` searches, and how", sweep)};
}

Value::Array describe_environments() {
  Value::Array entries = describe_family(environment_kinds(), "env");
  DelayOptions delay;
  entries.push_back(
      describe_entry("delay", "env.delay", "Sleeps in training steps, to study stragglers", delay));
  for (const NativeTask& task : native_tasks())
    entries.push_back(describe_entry(task.id, "env.options", task.help, *task.make()));
  return entries;
}

Value::Array describe_algorithms() {
  const Family& family = algorithm_kinds();
  Value::Array entries;
  for (std::size_t i = 0; i < family.kinds.size(); ++i) {
    const auto algorithm = std::static_pointer_cast<AlgorithmOptions>(family.make(i));
    Value defaults = default_layer(*algorithm);
    read_options(*algorithm, defaults.at("algorithm"), "algorithm");
    defaults.erase("algorithm");
    entries
        .emplace_back(
            describe_entry(algorithm->kind, "algorithm", family.kinds[i].help, *algorithm))
        .set("defaults", defaults);
  }
  return entries;
}

}  // namespace

Value catalog() {
  return Value::table({{"general", describe_general()},
                       {"environments", describe_environments()},
                       {"algorithms", describe_algorithms()},
                       {"optimizers", describe_family(optimizer_kinds(), "optimizer")},
                       {"sync", describe_family(sync_kinds(), "sync")},
                       {"layers", describe_family(layer_kinds(), "network.layers.NAME")}});
}

}  // namespace rltrain
