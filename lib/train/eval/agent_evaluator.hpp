#pragma once

#include "env/agents/minimax.hpp"
#include "train/eval/evaluator.hpp"

namespace rltrain {

/// Evaluates in an environment of several agents. The policies take all seats; or, if the plan has
/// an opponent, the first seat in even episodes and the second in odd ones.
class AgentEvaluator final : public Evaluator {
 public:
  /// `env` is one of the plan's splits.
  AgentEvaluator(const Plan& plan, const EnvOptions& env, const EnvRequest& request,
                 Heartbeat& heartbeat);

  EvalResult score(const Weights& weights, const EvalRequest& request,
                   const EvalObserver& observer) override;
  std::string record_video(const Weights& weights, EvalRequest request) override;

 private:
  /// Whether the evaluated policies have this agent, in the copy's episode.
  bool is_own(std::size_t env_index, std::size_t agent) const {
    return !plan_.opponent || episode_of_env_[env_index] % 2 == agent;
  }
  /// Chooses for an opponent that is no policy.
  void act_for_fixed_opponent(const EvalObserver& observer);
  Value report(const AgentRunner::Episode& episode);

  const EnvOptions& env_;
  AgentRunner runner_;
  std::vector<std::vector<std::size_t>> agents_;  // By policy.
  std::optional<MinimaxPlayer> minimax_;
  std::vector<std::size_t> episode_of_env_;
};

}  // namespace rltrain
