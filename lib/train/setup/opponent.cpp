#include "train/setup/opponent.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"

namespace rltrain {

std::size_t Opponent::policy_for(const Agent& agent) const {
  const std::vector<PolicyPlan>& policies = trained->plan.policies;
  const auto plays_it = [&](const PolicyPlan& policy) {
    return policies.size() == 1 || std::ranges::count(policy.agents, agent.name) > 0;
  };
  const auto found = std::ranges::find_if(policies, plays_it);
  if (found == policies.end())
    throw KeyError("eval.opponent", fmt::format("the opponent has no policy for '{}'", agent.name));
  if (!found->spaces.is_compatible_with(agent.spaces)) {
    throw KeyError("eval.opponent",
                   fmt::format("the opponent is a policy for {}, but '{}' has {}",
                               describe(found->spaces), agent.name, describe(agent.spaces)));
  }
  return static_cast<std::size_t>(found - policies.begin());
}

std::string describe_opponent(const Value& identity) {
  return (identity.is_string() ? identity : identity.at("path")).string();
}

}  // namespace rltrain
