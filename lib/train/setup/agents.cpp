#include "train/setup/agents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/key_error.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

constexpr const char* policies_key = "agents.policies";

Names names_of(const Agents& agents) {
  Names names;
  for (const Agent& agent : agents) names.push_back(agent.name);
  return names;
}

std::map<std::string, Names> read_policies(const Setting& setting) {
  if (!setting.value.is_table())
    setting.refuse("a table", R"(such as { chaser = ["adversary_*"], runner = ["agent_0"] })");
  std::map<std::string, Names> policies;
  for (const auto& [name, agents] : setting.value.members()) {
    const std::string key = join_key(setting.key, name);
    if (!is_plain_name(name))
      throw KeyError(key, fmt::format("'{}' cannot be a name", name),
                     "use letters, digits, '_' and '-'");
    if (lowercase(name) == "std")
      throw KeyError(key, "a policy cannot be named 'std'", "return_std is the return's deviation");
    decode({agents, key}, policies[name]);
    if (policies[name].empty()) Setting{agents, key}.refuse("a list of at least one agent");
  }
  return policies;
}

/// The name of the one policy whose patterns match the agent.
const std::string& policy_of(const std::map<std::string, Names>& policies,
                             const std::string& agent) {
  const std::string* found = nullptr;
  for (const auto& [name, patterns] : policies) {
    if (std::ranges::none_of(
            patterns, [&](const std::string& pattern) { return matches_pattern(pattern, agent); }))
      continue;
    if (found != nullptr) {
      throw KeyError(join_key(policies_key, name),
                     fmt::format("the agent '{}' belongs to two policies, '{}' and '{}'", agent,
                                 *found, name));
    }
    found = &name;
  }
  if (found != nullptr) return *found;
  throw KeyError(policies_key, fmt::format("no policy acts for the agent '{}'", agent),
                 "add it to one, by its name or by a pattern with *");
}

/// "adversary" for "adversary_12". Empty if the stem is not a valid policy name.
std::string stem_of(std::string name) {
  name.erase(name.find_last_not_of("0123456789_-") + 1);
  return is_plain_name(name) && lowercase(name) != "std" ? name : "";
}

}  // namespace

void AgentOptions::declare(Fields& fields) {
  fields.add("central_critic", central_critic,
             "Critics also read the environment's state(), or else all agents' observations");
  fields.add({.key = "policies",
              .type = "table",
              .help = "For each policy's name, a list of its agents, in which * matches any text; "
                      "unset: one policy for all",
              .read = [this](const Setting& setting) { policies = read_policies(setting); },
              .write =
                  [this] {
                    if (policies.empty()) return Value();
                    Value table = Value::table();
                    for (const auto& [name, agents] : policies) table.set(name, encode(agents));
                    return table;
                  }});
}

void SelfPlayOptions::declare(Fields& fields) {
  fields.add("pool", pool, "Past policies that are kept as opponents; the oldest leaves first")
      .at_least(1)
      .at_most(1000);
  fields.add("every", every, "Steps between additions to the pool").at_least(1);
  fields.add("latest", latest, "The share of games that the policy plays against itself")
      .at_least(0)
      .at_most(1);
}

RunSpaces assign_policies(const std::optional<AgentOptions>& options, const Agents& agents) {
  if (!is_multi_agent(agents)) return {{"", *agents.front().spaces}};
  const bool is_named = options && !options->policies.empty();
  const auto patterns = is_named ? options->policies : std::map<std::string, Names>{{"", {"*"}}};
  RunSpaces policies;
  for (const auto& [name, policy_patterns] : patterns) {
    const auto has_match = [&](const Agent& agent) {
      return std::ranges::any_of(policy_patterns, [&](const std::string& pattern) {
        return matches_pattern(pattern, agent.name);
      });
    };
    const auto first = std::ranges::find_if(agents, has_match);
    if (first == agents.end()) {
      throw KeyError(join_key(policies_key, name),
                     fmt::format("the policy '{}' has no agent", name),
                     "the agents are " + abridge(names_of(agents)));
    }
    policies.push_back({name, *first->spaces});
  }
  std::set<std::pair<std::string, const Spaces*>> compared;
  for (const Agent& agent : agents) {
    PolicySpaces& policy =
        *std::ranges::find(policies, policy_of(patterns, agent.name), &PolicySpaces::name);
    if (compared.emplace(policy.name, agent.spaces.get()).second &&
        describe_difference(policy.spaces, *agent.spaces)) {
      throw KeyError(
          is_named ? join_key(policies_key, policy.name) : "env.id",
          fmt::format(
              "agents with different spaces need their own policies: '{}' has {}, but '{}' has {}",
              policy.agents.front(), describe(policy.spaces), agent.name, describe(*agent.spaces)),
          fmt::format("set {} = {}", policies_key, to_inline_toml(suggest_policies(agents))));
    }
    policy.agents.push_back(agent.name);
  }
  return policies;
}

Names unmatched_patterns(const AgentOptions& options, const Agents& agents) {
  Names unmatched;
  for (const auto& [name, patterns] : options.policies) {
    for (const std::string& pattern : patterns) {
      if (std::ranges::none_of(
              agents, [&](const Agent& agent) { return matches_pattern(pattern, agent.name); }))
        unmatched.push_back(pattern);
    }
  }
  return unmatched;
}

std::vector<std::size_t> positions_of(const PolicySpaces& policy, const Agents& agents) {
  if (policy.agents.empty()) return {0};
  std::vector<std::size_t> positions;
  for (const std::string& name : policy.agents) {
    const auto found = std::ranges::find(agents, name, &Agent::name);
    if (found == agents.end())
      throw Failure(fmt::format("a copy of the environment lacks the agent '{}'", name));
    positions.push_back(static_cast<std::size_t>(found - agents.begin()));
  }
  return positions;
}

Value suggest_policies(const Agents& agents) {
  std::vector<Agents> groups;
  for (const Agent& agent : agents) {
    const auto alike = std::ranges::find_if(groups, [&](const Agents& group) {
      return !describe_difference(*group.front().spaces, *agent.spaces);
    });
    (alike != groups.end() ? *alike : groups.emplace_back()).push_back(agent);
  }
  Value policies = Value::table();
  for (const Agents& group : groups) {
    const std::string stem = stem_of(group.front().name);
    const auto has_stem = [&](const Agent& agent) { return agent.name.starts_with(stem); };
    const bool is_exact = !stem.empty() && std::ranges::all_of(group, has_stem) &&
                          std::ranges::count_if(agents, has_stem) == std::ssize(group);
    if (is_exact) {
      policies.set(stem, Value::Array{stem + "*"});
    } else {
      policies.set(fmt::format("policy_{}", policies.members().size() + 1),
                   encode(names_of(group)));
    }
  }
  return policies;
}

}  // namespace rltrain
