#include "train/run/attach_opponent.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/eval/best.hpp"
#include "train/setup/opponent.hpp"

namespace rltrain {
namespace {

Opponent load_opponent(const std::string& name) try {
  if (name == random_opponent || minimax_depth(name)) return {name, minimax_depth(name)};
  Log silent(Log::Console::off);
  const Path path = checkpoint_at(name, silent);
  const Checkpoint checkpoint = read_sound_checkpoint(path);
  Plan plan = plan_of(checkpoint, path, Value::table());
  require_backend(plan);
  Weights weights = load_weights(plan, checkpoint);
  return {.identity = Value::table({{"path", path.string()}, {"step", checkpoint.step}}),
          .trained = {{std::move(plan), std::move(weights)}}};
} catch (const std::runtime_error& error) {
  throw KeyError("eval.opponent", fmt::format("cannot load the opponent: {}", error.what()),
                 "it is random, minimax-N, a checkpoint or a run");
}

}  // namespace

void attach_opponent(Plan& plan) try {
  if (!plan.config.eval.opponent) return;
  plan.opponent = std::make_shared<Opponent>(load_opponent(*plan.config.eval.opponent));
  if (!plan.opponent->trained) return;
  for (const PolicyPlan& policy : plan.policies) {
    for (const std::string& agent : policy.agents)
      plan.opponent->policy_for({agent, policy.spaces});
  }
} catch (const KeyError& error) {
  throw locate(error, plan.config.resolved);
}

}  // namespace rltrain
