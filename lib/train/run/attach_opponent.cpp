#include "train/run/attach_opponent.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/eval/best.hpp"
#include "train/setup/opponent.hpp"

namespace rltrain {
namespace {

Opponent load_opponent(const Config& config) try {
  const EvalOptions& options = config.eval;
  const std::string& name = *options.opponent;
  if (name == random_opponent || minimax_depth(name)) return {name, minimax_depth(name)};
  const Path path = pinned_checkpoint_at(name, options.opponent_checksum);
  const Checkpoint checkpoint = read_sound_checkpoint(path);
  Plan plan = plan_of(checkpoint, path, Value::table());
  if (const std::string code = plan.config.network.foreign_code(); !code.empty()) {
    if (code != config.network.foreign_code())
      throw UsageError("it has torch layers that this run lacks, and their code is not trusted");
    const Value python = config.network.python.value_or(config.network.fallback_python);
    plan =
        plan_of(checkpoint, path, Value::table({{"network", Value::table({{"python", python}})}}),
                config.network.may_run_code);
  }
  require_backend(plan);
  Weights weights = load_weights(plan, checkpoint);
  return {.identity = Value::table({{"path", path.string()}, {"step", checkpoint.step}}),
          .trained = {{std::move(plan), std::move(weights)}}};
} catch (const std::runtime_error& error) {
  throw KeyError("eval.opponent", fmt::format("cannot load the opponent: {}", error.what()),
                 "it is random, minimax-N, a checkpoint or a run");
}

void pin(Config& config, const Opponent& opponent) {
  std::optional<std::string>& recorded = config.eval.opponent_checksum;
  const std::optional<std::string> actual =
      opponent.trained ? std::optional(opponent.trained->weights.checksum()) : std::nullopt;
  if (recorded == actual) return;
  if (recorded) {
    throw KeyError("eval.opponent_checksum",
                   fmt::format("{} is not the opponent that this config records",
                               describe_opponent(opponent.identity)),
                   "set eval.opponent to that one's run or checkpoint; for a new run against "
                   "another, remove this key");
  }
  recorded = actual;
  config.resolved.find("eval")->set("opponent_checksum", *actual);
}

}  // namespace

void attach_opponent(Plan& plan) try {
  if (!plan.config.eval.opponent) return;
  plan.opponent = std::make_shared<Opponent>(load_opponent(plan.config));
  pin(plan.config, *plan.opponent);
  if (!plan.opponent->trained) return;
  for (const PolicyPlan& policy : plan.policies) {
    const auto spaces = std::make_shared<const Spaces>(policy.spaces);
    for (const std::string& agent : policy.agents) plan.opponent->policy_for({agent, spaces});
  }
} catch (const KeyError& error) {
  throw locate(error, plan.config.resolved);
}

}  // namespace rltrain
