#include "algo/algorithm.hpp"

#include <cmath>

#include "base/error.hpp"

namespace rltrain {

const Names& mode_names() {
  static const Names names{"greedy", "sample", "beam"};
  return names;
}

void AlgorithmOptions::declare_keys(Fields& fields) {
  fields.add("gamma", gamma, "The discount factor").at_least(0).at_most(1);
  fields.add("rollout", rollout, "Steps of each environment in a round").at_least(1);
  fields
      .add("rollout_episodes", rollout_episodes,
           "Episodes of each environment in a round, in place of `rollout`")
      .at_least(1);
  auxiliary.declare(fields);
}

void require_finite_loss(double loss) {
  if (std::isfinite(loss)) return;
  throw Failure(
      "the loss is not finite: training has diverged; try a lower optimizer.lr or smaller rewards");
}

}  // namespace rltrain
