#include "algo/on_policy/options.hpp"

#include <fmt/format.h>

#include <cmath>

#include "algo/policy_actor.hpp"
#include "config/key_error.hpp"
#include "rl/policy.hpp"

namespace rltrain {

void OnPolicyOptions::declare_keys(Fields& fields) {
  AlgorithmOptions::declare_keys(fields);
  fields.add("lambda", lambda, "GAE's lambda, which trades bias for variance; 1: n-step returns")
      .at_least(0)
      .at_most(1);
  fields.add("vtrace", vtrace,
             "Correct for off-policy rollouts from an older policy, with V-trace");
  fields.add("entropy", entropy, "Weight of the entropy bonus").at_least(0);
  fields.add("value_weight", value_weight, "Weight of the value loss, a mean squared error")
      .at_least(0);
  fields.add("normalize_advantages", normalize_advantages,
             "Normalise each round's advantages to mean 0 and standard deviation 1");
  fields
      .add("initial_std", initial_std,
           "Initial value of the learned standard deviation of continuous actions")
      .above(0);
  fields
      .add("sequence", sequence,
           "For a recurrent network: the length of truncated backpropagation through time")
      .at_least(1);
  fields.add("rl_weight", rl_weight, "Weight of the policy, value and entropy terms together")
      .at_least(0);
  imitation_.declare(fields);
}

void OnPolicyOptions::validate(const std::string& path) const {
  if (!auxiliary.tasks().empty() && env_roles(1).policy().size == 0) {
    throw KeyError(join_key(path, "auxiliary"),
                   "auxiliary losses learn from the policy's own episodes, and it plays none",
                   "raise rl_weight or student_weight");
  }
  if (env_roles(1).count() > 0) return;
  throw KeyError(join_key(path, "rl_weight"), "every loss has weight 0, so nothing can be learned",
                 "raise rl_weight, teacher_weight or student_weight");
}

EnvRoles OnPolicyOptions::env_roles(std::size_t count) const {
  return imitation_.env_roles(count, !rl_weight.is_zero());
}

NetworkRequest OnPolicyOptions::network_request(const Spaces& spaces, bool separate_groups) const {
  imitation_.require_teacher(spaces);
  const Policy policy(spaces);
  std::vector<FreeParameter> free;
  if (policy.log_std_width() > 0) {
    free.push_back({"log_std", policy.log_std_width(), static_cast<float>(std::log(initial_std))});
  }
  std::vector<GroupRequest> groups{{"all", {"policy", "value"}, free}};
  if (separate_groups) groups = {{"actor", {"policy"}, free}, {"critic", {"value"}}};
  return {.heads = {{"policy", policy.output_width(), 0.01}, {"value", 1, 1}},
          .groups = groups,
          .acting = {"policy"}};
}

std::unique_ptr<Actor> OnPolicyOptions::make_actor(const ActorContext& context) const {
  return ImitationOptions::add_teacher(std::make_unique<PolicyActor>(context), context);
}

ExtraLosses OnPolicyOptions::make_extra_losses(const LearnerContext& context) const {
  ExtraLosses losses;
  imitation_.add_losses(context, sequence, losses);
  return losses;
}

}  // namespace rltrain
