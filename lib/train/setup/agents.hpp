// The [agents] and [self_play] tables, and which policy acts for which agent.
#pragma once

#include <map>

#include "config/fields.hpp"
#include "env/agent.hpp"

namespace rltrain {

struct AgentOptions : Options {
  bool central_critic = false;
  /// The names or patterns of each policy's agents. Empty: one policy for all.
  std::map<std::string, Names> policies;

  void declare(Fields& fields) override;
};

struct SelfPlayOptions : Options {
  std::size_t pool = 20;
  std::int64_t every = 50'000;
  double latest = 0.5;

  void declare(Fields& fields) override;
};

/// The metric for the return of one policy's agents.
inline std::string return_metric(const std::string& policy) { return "return_" + policy; }

inline constexpr const char* rating_metric = "rating";

/// Throws KeyError unless each agent has one policy, and each policy has agents with equal spaces.
/// The policy of a single-agent task lists no agents.
RunSpaces assign_policies(const std::optional<AgentOptions>& options, const Agents& agents);

Names unmatched_patterns(const AgentOptions& options, const Agents& agents);

/// The indices of the policy's agents in `agents`.
std::vector<std::size_t> positions_of(const PolicySpaces& policy, const Agents& agents);

/// A value for `agents.policies` in which agents share a policy if their spaces let them.
Value suggest_policies(const Agents& agents);

}  // namespace rltrain
