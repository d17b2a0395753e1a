#include "train/run/inheritance.hpp"

#include <fmt/format.h>

#include "config/difference.hpp"
#include "config/key_error.hpp"
#include "train/eval/best.hpp"
#include "train/setup/weights.hpp"

namespace rltrain {
namespace {

[[noreturn]] void refuse(const std::string& key, const std::string& difference,
                         std::string hint = "leave it unset, or set it alike") {
  throw KeyError(key, "run.init_from was trained with " + difference, std::move(hint));
}

bool is_on(const Config& config, const char* key) {
  const Value* value = config.resolved.find_path(key);
  return value != nullptr && *value == true;
}

/// Copies each of `keys` from `source` to `table`, unless the user has set it in `table`.
void copy_unset(Value& table, const Value& source, const Names& keys) {
  for (const std::string& key : keys) {
    const Value* value = source.find(key);
    if (value == nullptr || is_set_by_user(table.find(key))) continue;
    table.set(key, *value).origin = {};
  }
}

void inherit_network(Value& network, const Value& source, bool has_same_heads) {
  if (network.find("layers") != nullptr) return;
  if (const Value* layers = source.find("layers")) {
    if (!has_same_heads || is_set_by_user(network.find("hidden"))) return;
    for (const auto& [name, layer] : layers->members()) {
      if (layer.at("kind") != "torch") continue;
      refuse("run.init_from", fmt::format("the torch layer '{}', whose code it cannot bring", name),
             "set network.layers here too");
    }
    network.erase("hidden");
    network.set("layers", *layers);
    return;
  }
  copy_unset(network, source,
             {"hidden",        "shared",         "cnn",         "activation",
              "layer_norm",    "per_pixel_norm", "memory",      "memory_size",
              "memory_layers", "blocks",         "block_size",  "block_expansion",
              "block_norm",    "items",          "item_masks",  "item_size",
              "item_layers",   "item_positions", "score_items", "first_item_action"});
  // The source has no layer norm, so turn off any that the algorithm's defaults add.
  if (const Value* layer_norm = network.find("layer_norm");
      layer_norm != nullptr && !is_set_by_user(layer_norm) && source.find("layer_norm") == nullptr)
    network.set("layer_norm", false);
}

void require_same_activations(const Graph& before, const Graph& after, const char* key) {
  const auto name_of = [](const Layer& layer) {
    return activation_names()[static_cast<std::size_t>(layer.activation)];
  };
  for (const Layer& layer : after.layers) {
    const std::optional<std::size_t> same = before.find(layer.name);
    if (layer.parameters.empty() || !same || before.layers[*same].activation == layer.activation)
      continue;
    refuse(key, fmt::format("the activation {} in layer '{}', and this run has {}",
                            name_of(before.layers[*same]), layer.name, name_of(layer)));
  }
}

void require_same_env_keys(const Plan& source, const Plan& plan) {
  const Config &before = source.config, &after = plan.config;
  const auto require_same = [&](const char* key, bool was_on, bool is_on) {
    if (was_on != is_on) refuse(key, fmt::format("{} = {}, unlike this run", key, was_on));
  };
  for (const char* key : {"env.normalize_observations", "env.bytes_as_floats"})
    require_same(key, is_on(before, key), is_on(after, key));
  if (source.has_gaussian_actions() && plan.has_gaussian_actions())
    require_same("env.rescale_actions", source.rescales_actions(), plan.rescales_actions());

  // Wrappers are code, which a checkpoint cannot make a run import.
  if (outside_policy(before).find("wrappers") != nullptr &&
      outside_policy(after).find("wrappers") == nullptr &&
      after.resolved.find_path("env.wrappers") != nullptr &&
      !is_set_by_user(after.resolved.find_path("env.wrappers"))) {
    refuse("env.wrappers", "env.wrappers = " + format_setting(before.resolved, "env.wrappers"),
           "set them here too, or set env.wrappers = [] to go without");
  }
}

}  // namespace

std::optional<Plan> plan_of_initial_weights(const Config& config) try {
  if (!config.run.init_from) return std::nullopt;
  Log silent(Log::Console::off);
  const Path path = checkpoint_at(*config.run.init_from, silent);
  return plan_of(read_checkpoint(path), path, Value::table());
} catch (const std::runtime_error&) {
  return std::nullopt;
}

Config inherit_settings(Config config, const Config& source) {
  Value resolved = config.resolved;
  Names env_keys{"normalize_observations",
                 "normalized_clip",
                 "bytes_as_floats",
                 "frame_stack",
                 "action_repeat",
                 "normalize_rewards",
                 "reward_scale",
                 "reward_shift",
                 "reward_clip"};
  if (config.env->kind == source.env->kind)
    env_keys.insert(env_keys.end(), {"observe", "max_items", "preset", "ignore_masks"});
  copy_unset(*resolved.find("env"), source.resolved.at("env"), env_keys);

  const bool is_same_algorithm = config.algorithm->kind == source.algorithm->kind;
  inherit_network(*resolved.find("network"), source.resolved.at("network"), is_same_algorithm);
  if (is_same_algorithm)
    copy_unset(*resolved.find("algorithm"), source.resolved.at("algorithm"),
               {"squash", "embedding", "bins"});
  return reread(std::move(config), resolved);
}

void require_same_meaning(const Plan& source, const Plan& plan) {
  require_same_env_keys(source, plan);
  const Capabilities before = source.config.algorithm->capabilities();
  if (before.squashes_actions != plan.config.algorithm->capabilities().squashes_actions) {
    refuse("algorithm.kind",
           fmt::format("actions that {} through tanh, unlike this run's",
                       before.squashes_actions ? "pass" : "do not pass"),
           before.needs_data ? "clone again with the other algorithm.squash"
                             : "record it with `eval --record`, and clone that with bc");
  }
  for (const PolicyPlan& policy : plan.policies) {
    if (const PolicyPlan* origin = counterpart(policy, source)) {
      require_same_activations(
          origin->architecture.graph(), policy.architecture.graph(),
          plan.config.network.layers ? "network.layers" : "network.activation");
    }
  }
}

const PolicyPlan* counterpart(const PolicyPlan& policy, const Plan& source) {
  if (source.policies.size() == 1) return &source.policy();
  const auto found = std::ranges::find(source.policies, policy.name, &PolicyPlan::name);
  return found != source.policies.end() ? &*found : nullptr;
}

}  // namespace rltrain
