#include "env/pettingzoo/remote.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "metrics/statistics.hpp"
#include "rl/spaces_json.hpp"

namespace rltrain {
namespace {

/// The agent's spaces, with the parts of `state` after its own.
Spaces spaces_with_state(Value agent, const Value& state) {
  Value::Array& parts = agent.find("observation")->items();
  parts.insert(parts.end(), state.items().begin(), state.items().end());
  return spaces_from_value(agent);
}

RowLayout layout_of_state(const Spaces& spaces) {
  Spaces alone;
  std::ranges::copy_if(spaces.observation, std::back_inserter(alone.observation),
                       &ObservationPart::is_state);
  return alone.row_layout();
}

/// Python encodes the state once a turn, in a row of its own. `state_spans` say where that row's
/// cells go in an agent's: [start, offset, size] for each type of part.
Value describe_agent_layout(const Spaces& spaces) {
  RowLayout layout = spaces.row_layout();
  const RowLayout state = layout_of_state(spaces);
  const std::size_t own_parts = layout.parts.size() - state.parts.size();
  std::map<ObservationPart::Type, std::array<std::size_t, 3>> spans;
  for (std::size_t i = 0; i < state.parts.size(); ++i) {
    const std::array<std::size_t, 3> first{state.parts[i].offset,
                                           layout.parts[own_parts + i].offset, 0};
    spans.try_emplace(spaces.observation[own_parts + i].type, first).first->second[2] +=
        state.parts[i].size;
  }
  layout.parts.resize(own_parts);
  Value described = describe_layout(layout);
  Value& listed = described.set("state_spans", Value::Array());
  for (const auto& [type, span] : spans)
    listed.items().emplace_back(Value::Array(span.begin(), span.end()));
  return described;
}

}  // namespace

RemoteAgents::RemoteAgents(const std::string& python, const Value& recipe, std::size_t processes,
                           const EnvRequest& request)
    : shards_(python, recipe, processes, request) {
  std::map<std::string, std::shared_ptr<const Spaces>> distinct;
  for (Value agent : shards_.description().at("agents").items()) {
    const std::string name = agent.at("name").string();
    agent.erase("name");
    std::shared_ptr<const Spaces>& spaces = distinct[to_json(agent)];
    if (!spaces)
      spaces =
          std::make_shared<Spaces>(spaces_with_state(agent, shards_.description().at("state")));
    agents_.push_back({name, spaces});
  }
  Value::Array layouts;
  for (const auto& layout : derive_from_spaces(agents_, describe_agent_layout))
    layouts.push_back(*layout);
  const RowWidths widths(agents_);
  shards_.share_memory(
      agents_.size(), widths.action, widths.observation,
      Value::table({{"agents", layouts},
                    {"state", describe_layout(layout_of_state(*agents_.front().spaces))}}));
}

void RemoteAgents::reset(std::size_t env_index, Seed seed, const Turn& turn) {
  shards_.reset(env_index, seed);
  const auto [shard, own] = shards_.find(env_index);
  shard.shared->read_next_turn(turn, env_index, own);
}

void RemoteAgents::step(const Turn& turn) {
  shards_.step(
      turn.active,
      [&](const Shards::Shard& shard) { shard.shared->write_actions(turn, shard.envs); },
      [&](const Shards::Shard& shard) { shard.shared->read_results(turn, shard.envs); });
}

Value RemoteAgents::metrics(std::size_t env_index) {
  const auto [shard, own] = shards_.find(env_index);
  const Names& declared = shards_.declared_metrics();
  Value metrics = Value::table();
  for (std::size_t column = 0; column < declared.size(); ++column) {
    std::vector<double> values;
    for (std::size_t agent = 0; agent < agents_.size(); ++agent) {
      const double value = shard.shared->metrics.row(own * agents_.size() + agent)[column];
      if (!std::isnan(value)) values.push_back(value);
    }
    if (!values.empty()) metrics.set(declared[column], mean(values));
  }
  return metrics;
}

std::string RemoteAgents::encode_gif() {
  return std::string(shards_.first_bridge().ask(Bridge::Request::encode_gif));
}

std::string RemoteAgents::save(std::size_t) const {
  throw Failure("a PettingZoo environment's state cannot be saved");
}

void RemoteAgents::load(std::size_t, std::string_view) {
  throw Failure("a PettingZoo environment's state cannot be loaded");
}

}  // namespace rltrain
