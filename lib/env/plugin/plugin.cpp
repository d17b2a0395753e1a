#include "env/plugin/plugin.hpp"

#include <fmt/format.h>

#include <limits>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_metrics = 1000;
constexpr std::size_t max_agents = 100'000;

ObservationPart read_part(const rltrain_part& part, std::string name) {
  if (part.type < RLTRAIN_REAL || part.type > RLTRAIN_BYTE || part.rank > std::size(part.shape))
    throw Failure(fmt::format("{} has type {} and rank {}", name, part.type, part.rank));
  ObservationPart read{std::move(name), Shape(part.shape, part.shape + part.rank),
                       static_cast<ObservationPart::Type>(part.type)};
  // Validate the shape first, since it says how many bounds to read.
  Spaces{{{read.name, read.shape}}, {{.choices = 1}}}.validate();
  if (part.low != nullptr) read.low.assign(part.low, part.low + read.size());
  if (part.high != nullptr) read.high.assign(part.high, part.high + read.size());
  Spaces{{read}, {{.choices = 1}}}.validate();
  return read;
}

void add_action(const rltrain_part& declared, std::vector<ActionPart>& action) {
  const ObservationPart part = read_part(declared, "the action");
  if (declared.type == RLTRAIN_BYTE) throw Failure("an action cannot be bytes");
  if (declared.type == RLTRAIN_CHOICE) {
    for (std::size_t i = 0; i < part.size(); ++i)
      action.push_back({part.choices_at(i), static_cast<std::int64_t>(part.low[i])});
    return;
  }
  ActionPart& reals = action.emplace_back(ActionPart{.low = part.low, .high = part.high});
  reals.low.resize(part.size(), -std::numeric_limits<float>::infinity());
  reals.high.resize(part.size(), std::numeric_limits<float>::infinity());
}

Spaces read_spaces(const rltrain_spaces& declared) {
  if (declared.observation == nullptr) throw Failure("the observation is empty");
  if (declared.action == nullptr) throw Failure("the action is empty");
  Spaces spaces{.observation = {},
                .action = {},
                .has_action_mask = declared.has_action_mask != 0,
                .has_teacher = declared.has_teacher != 0};
  for (const rltrain_part& part : std::span(declared.observation, declared.observation_parts)) {
    const std::string key =
        part.name != nullptr ? part.name : std::to_string(spaces.observation.size());
    spaces.observation.push_back(
        read_part(part, declared.observation_parts == 1 ? "observation" : "observation." + key));
  }
  for (const rltrain_part& part : std::span(declared.action, declared.action_parts)) {
    const std::size_t first = spaces.action.size();
    add_action(part, spaces.action);
    if (declared.action_parts == 1) continue;
    const std::string key =
        part.name != nullptr ? part.name : std::to_string(&part - declared.action);
    for (ActionPart& added : std::span(spaces.action).subspan(first)) added.name = "action." + key;
  }
  spaces.validate();
  return spaces;
}

}  // namespace

Agents read_declared_agents(const rltrain_spaces& declared) {
  Agents agents = single_agent(read_spaces(declared));
  if (declared.agent_count == 0) return agents;
  if (declared.agents == nullptr || declared.agent_count > max_agents)
    throw Failure(fmt::format("`agents` must list from 1 to {} names", max_agents));
  agents.resize(declared.agent_count, Agent(agents.front()));
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < agents.size(); ++i) {
    const char* name = declared.agents[i];
    if (name == nullptr || *name == '\0' || !names.insert(name).second)
      throw Failure(fmt::format("agent {} has no name of its own", i));
    agents[i].name = name;
  }
  return agents;
}

void require_success(const char* error) {
  if (error != nullptr) throw Failure(error);
}

void require_created(const char* error, const PluginRequest& request) {
  if (error != nullptr)
    throw KeyError("env.options", fmt::format("{} cannot be created: {}", request.id, error));
}

void require_set(const char* error, const VariedConstant& constant, double value) {
  if (error == nullptr) return;
  throw KeyError(constant.key,
                 fmt::format("the plug-in cannot set '{}' to {}: {}", constant.name, value, error));
}

void require_no_constants(const PluginRequest& request) {
  if (request.constants.empty()) return;
  throw KeyError(request.constants[0].key, fmt::format("{} has no `set`", request.id),
                 "version 2 of rltrain/env.h describes it");
}

Value read_metrics(const std::function<const char*(std::size_t, double*)>& metric) {
  Value metrics = Value::table();
  for (std::size_t index = 0; index < max_metrics; ++index) {
    double value = 0;
    const char* name = metric(index, &value);
    if (name == nullptr) break;
    metrics.set(name, value);
  }
  return metrics;
}

std::string read_state(const std::function<std::size_t(void*, std::size_t)>& save) {
  std::string state(save(nullptr, 0), '\0');
  if (save(state.data(), state.size()) != state.size())
    throw Failure("the plug-in's `save` gave two sizes for one state");
  return state;
}

}  // namespace rltrain
