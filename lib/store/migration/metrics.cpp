// These lists are frozen: they repeat what format 1's writers declared, and in which order.
#include "store/migration/run_state.hpp"

namespace rltrain::format_1 {
namespace {

Names keys_of(const Value& table) {
  Names keys;
  if (!table.is_table()) return keys;
  for (const Value::Member& member : table.members()) keys.push_back(member.key);
  return keys;
}

Names env_metrics(const Value& config) {
  if (setting(config, "env.kind") == "native") {
    if (setting(config, "env.id") == "BitFlip-v0") return {"is_success"};
    if (setting(config, "env.id") == "Mujoco-v0")
      return keys_of(setting(config, "env.options.rewards"));
  }
  Names names;
  if (const Value declared = setting(config, "env.metrics"); declared.is_table()) {
    for (const Value::Member& metric : flatten(declared)) names.push_back(metric.key);
  }
  // MuJoCo's tasks stored this one by name.
  if (setting(config, "env.kind") == "native") std::erase(names, "blow_ups");
  return names;
}

/// A constant had a metric unless it was a fixed value that training randomised.
void add_curriculum(const Value& table, const Value& randomized, const std::string& prefix,
                    Names& names) {
  for (const std::string& key : keys_of(table)) {
    const Value& value = table.at(key);
    const std::string name = join_key(prefix, key);
    if (value.is_table() && value.find("from") == nullptr) {
      add_curriculum(value, randomized, name, names);
    } else if (randomized.find_path(name) == nullptr) {
      names.push_back("curriculum_" + name);
    }
  }
}

Names collector_metrics(const Value& config, const RunSpaces& policies) {
  if (setting(config, "data.use") == "only") return {};
  Names taken{"return", "return_std", "length"};
  if (!setting(config, "eval.opponent").is_null())
    taken.insert(taken.end(), {"win", "draw", "loss"});
  if (config.find("self_play") != nullptr) taken.emplace_back("rating");
  for (const PolicySpaces& policy : policies) taken.push_back("return_" + policy.name);

  Names names{"episode_return", "episode_length"};
  for (const std::string& name : env_metrics(config))
    names.push_back((find_name(taken, name) ? "episode_env_" : "episode_") + name);
  add_curriculum(setting(config, "env.curriculum"), setting(config, "env.randomize"), "", names);
  if (config.find("back_translation") != nullptr) names.emplace_back("generated_return");
  for (const PolicySpaces& policy : policies) {
    if (!policy.name.empty()) names.push_back("episode_return_" + policy.name);
  }
  if (setting(config, "sync.kind") == "actor_learner") names.emplace_back("lag");
  return names;
}

bool is_ever_nonzero(const Value& schedule) {
  if (!schedule.is_table()) return !schedule.is_null() && schedule.number() != 0;
  const Value jumps = setting(schedule, "then");
  return is_ever_nonzero(setting(schedule, "from")) || is_ever_nonzero(setting(schedule, "to")) ||
         (jumps.is_array() && std::ranges::any_of(jumps.items(), [](const Value& jump) {
            return jump.items().at(1).number() != 0;
          }));
}

/// Empty for an algorithm that a user built in.
Names learner_metrics(const Value& algorithm) {
  Names names;
  const auto add = [&](bool applies, const Names& more) {
    if (applies) names.insert(names.end(), more.begin(), more.end());
  };
  const auto is = [&](const Names& kinds) {
    return std::ranges::count(kinds, algorithm.at("kind").string()) > 0;
  };
  const bool is_actor_critic = is({"actor_critic", "ppo"});
  add(is_actor_critic, {"policy_loss", "value_loss", "student_loss", "entropy", "gradient_norm"});
  add(is_ever_nonzero(setting(algorithm, "teacher_weight")), {"teacher_loss"});
  add(is({"pqn", "dqn", "sac", "td3", "td7", "bc"}),
      {"value_loss", "action_value", "gradient_norm"});
  add(is({"pqn"}), {"epsilon", "explained_variance"});
  if (names.empty()) return names;
  for (const std::string& task : keys_of(setting(algorithm, "auxiliary")))
    names.push_back("auxiliary_" + task);
  add(is_actor_critic, {"explained_variance"});
  add(setting(algorithm, "vtrace") == true, {"vtrace_weight"});
  add(is({"ppo"}), {"approx_kl", "clip_fraction"});
  add(is({"dqn"}), {"epsilon"});
  add(is({"sac", "td3", "td7"}), {"policy_loss"});
  add(is({"sac"}), {"entropy", "temperature"});
  add(is({"bc"}) || algorithm.find("cloning") != nullptr, {"cloning_loss"});
  add(is({"td7"}), {"encoder_loss"});
  return names;
}

}  // namespace

void name_metrics(Checkpoint& checkpoint, const Value& config) {
  Names names = collector_metrics(config, checkpoint.spaces);
  for (const PolicySpaces& policy : checkpoint.spaces) {
    for (const std::string& name : learner_metrics(config.at("algorithm")))
      names.push_back(checkpoint.spaces.size() > 1 ? name + "_" + policy.name : name);
  }
  // An actor's totals are the first of its learner's.
  for (const std::string& scope : scopes_of(checkpoint, ".metrics")) {
    std::vector<double> totals;
    Archive::loading_from(checkpoint.tensors).within(scope).vector("metrics", totals);
    checkpoint.tensors.erase(scope + ".metrics");
    const Archive named = Archive::saving_to(checkpoint.tensors).within(scope);
    for (std::size_t i = 0; i < std::min(names.size(), totals.size() / 2); ++i) {
      if (totals[2 * i + 1] > 0) named.array("metrics." + names[i], Range{2 * i, 2}.of(totals));
    }
  }
}

}  // namespace rltrain::format_1
