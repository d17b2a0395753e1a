#include "algo/rule.hpp"

#include <cmath>

#include "algo/actor_critic.hpp"
#include "algo/dqn.hpp"
#include "algo/ppo.hpp"
#include "algo/sac.hpp"
#include "algo/td3.hpp"
#include "base/error.hpp"

namespace rltrain {

const Names& mode_names() {
  static const Names names{"greedy", "sample", "beam"};
  return names;
}

void RuleOptions::declare_keys(Fields& fields) {
  fields.add("gamma", gamma, "The discount for each step").at_least(0).at_most(1);
  fields.add("rollout", rollout, "Steps of each environment in a round").at_least(1);
  fields
      .add("rollout_episodes", rollout_episodes,
           "Episodes of each environment in a round, in place of `rollout`")
      .at_least(1);
}

void require_finite_loss(double loss) {
  if (std::isfinite(loss)) return;
  throw Failure(
      "the loss is not finite: training has diverged; try a lower optimizer.lr or smaller rewards");
}

const Family& algorithm_kinds() {
  static const Family family{{
      kind_of<ActorCriticOptions>("actor_critic",
                                  "One update a round: A2C in lock-step, A3C with hogwild"),
      kind_of<PpoOptions>("ppo",
                          "Proximal policy optimisation: several epochs of minibatches a round"),
      kind_of<DqnOptions>("dqn", "Deep Q-learning from a replay, for one discrete action"),
      kind_of<SacOptions>("sac", "Soft actor-critic from a replay, for bounded real actions"),
      kind_of<Td3Options>("td3",
                          "Twin delayed deterministic policy gradient, for bounded real actions"),
  }};
  return family;
}

}  // namespace rltrain
