#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rl/spaces/spaces.hpp"

namespace rltrain {

struct Agent {
  /// Empty for the agent of a single-agent task.
  std::string name;
  /// Agents with equal spaces share one object, since a state may have a part for each agent.
  std::shared_ptr<const Spaces> spaces;
};

/// Every agent that may take part in an episode.
using Agents = std::vector<Agent>;

/// The agents of a single-agent task.
inline Agents single_agent(Spaces spaces) {
  return {{"", std::make_shared<const Spaces>(std::move(spaces))}};
}
inline bool is_multi_agent(const Agents& agents) { return !agents.front().name.empty(); }

/// `make(spaces)` for each agent. Agents that share their spaces share one result.
template <class Make>
auto derive_from_spaces(const Agents& agents, Make make) {
  using Derived = decltype(make(*agents.front().spaces));
  std::map<const Spaces*, std::shared_ptr<Derived>> made;
  std::vector<std::shared_ptr<Derived>> all;
  for (const Agent& agent : agents) {
    std::shared_ptr<Derived>& derived = made[agent.spaces.get()];
    if (!derived) derived = std::make_shared<Derived>(make(*agent.spaces));
    all.push_back(derived);
  }
  return all;
}

/// `agents`, with `change(spaces)` as their spaces.
template <class Change>
Agents change_spaces(Agents agents, Change change) {
  const std::vector<std::shared_ptr<Spaces>> changed = derive_from_spaces(agents, change);
  for (std::size_t i = 0; i < agents.size(); ++i) agents[i].spaces = changed[i];
  return agents;
}

/// The widths of the rows that can hold any agent's observation and action.
struct RowWidths {
  explicit RowWidths(const Agents& agents) {
    for (const auto& width : derive_from_spaces(agents, std::mem_fn(&Spaces::observation_width)))
      observation = std::max(observation, *width);
    for (const Agent& agent : agents) action = std::max(action, agent.spaces->action_width());
  }

  std::size_t observation = 0, action = 0;
};

}  // namespace rltrain
