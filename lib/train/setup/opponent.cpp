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
  const Spaces trained_on = found->spaces.for_acting(), given = agent.spaces->for_acting();
  if (!trained_on.is_compatible_with(given)) {
    throw KeyError("eval.opponent", fmt::format("the opponent is a policy for {}, but '{}' has {}",
                                                describe(trained_on), agent.name, describe(given)));
  }
  return static_cast<std::size_t>(found - policies.begin());
}

std::string describe_opponent(const Value& identity) {
  return (identity.is_string() ? identity : identity.at("path")).string();
}

}  // namespace rltrain
