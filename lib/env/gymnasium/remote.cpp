#include "env/gymnasium/remote.hpp"

#include <cmath>

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "metrics/statistics.hpp"
#include "rl/spaces/row_map.hpp"
#include "rl/spaces/spaces_json.hpp"

namespace rltrain {
namespace {

/// Each agent's spaces end with the parts of the description's `state`.
Agents read_agents(const Value& description) {
  Agents agents;
  std::map<std::string, std::shared_ptr<const Spaces>> distinct;
  for (Value agent : description.at("agents").items()) {
    const std::string name = agent.at("name").string();
    agent.erase("name");
    std::shared_ptr<const Spaces>& spaces = distinct[to_json(agent)];
    if (!spaces) {
      std::ranges::copy(description.at("state").items(),
                        std::back_inserter(agent.find("observation")->items()));
      spaces = std::make_shared<Spaces>(spaces_from_value(agent));
    }
    agents.push_back({name, spaces});
  }
  return agents;
}

/// Tells rows.py where the annotations, and the parts with `role`, lie in a row.
Value describe_layout(const Spaces& spaces, Role role) {
  const RowLayout layout = spaces.row_layout();
  Value::Array offsets;
  for (std::size_t i = 0; i < layout.parts.size(); ++i) {
    if (spaces.observation[i].role == role) offsets.emplace_back(layout.parts[i].offset);
  }
  Value described = Value::table(
      {{"parts", offsets}, {"parts_width", layout.parts_width}, {"width", layout.width}});
  for (std::size_t i = 0; i < annotation_names.size(); ++i) {
    const Range columns = layout.annotations[i];
    described.set(annotation_names[i], Value::Array{columns.offset, columns.end()});
  }
  return described;
}

/// Python encodes the state once a turn, in a row of its own. `state_spans` say where that row's
/// cells go in an agent's row, each as [start, offset, size].
Value describe_agent_layout(const Spaces& spaces) {
  Value described = describe_layout(spaces, Role::acting);
  Value::Array& spans = described.set("state_spans", Value::Array()).items();
  const RowMap state(spaces.only({Role::privileged}), spaces);
  for (const auto& [from, to] : state.spans())
    spans.emplace_back(Value::Array{from.offset, to, from.size});
  return described;
}

}  // namespace

RemoteEnvironment::RemoteEnvironment(const std::string& python, const Value& recipe,
                                     std::size_t processes, const EnvRequest& request)
    : shards_(python, recipe, processes, request),
      has_goals_(shards_.description().find("goals") != nullptr),
      reads_last_info_(request.purpose != EnvPurpose::training),
      steps_together_(recipe.find("steps_together") != nullptr) {
  agents_ = read_agents(shards_.description());
  Value::Array layouts;
  for (const auto& layout : derive_from_spaces(agents_, describe_agent_layout))
    layouts.push_back(*layout);
  const Value state = describe_layout(spaces().only({Role::privileged}), Role::privileged);
  shards_.share_memory(agents_, Value::table({{"agents", layouts}, {"state", state}}));
}

void RemoteEnvironment::set_constants(std::size_t env_index, std::span<const double> values) {
  const auto [shard, index] = shards_.find(env_index);
  std::ranges::copy(values, shard.shared->constants.row(index).begin());
}

void RemoteEnvironment::reset(std::size_t env_index, Seed seed, const BatchStep& step) {
  const auto [shard, index] = shards_.find(env_index);
  // A vector environment resets all its copies at once, from the first one's seed.
  if (!steps_together_ || index == 0) shards_.reset(env_index, seed);
  shard.shared->read_next_turn(index, step.slice(shard.envs));
}

void RemoteEnvironment::step(const BatchStep& step) {
  shards_.step(step, steps_together_ ? DoneType::reset : DoneType::truncated);
}

// Python knows more about the agents that wait for their turn: the rewards that they have earned
// since their last one, and whether the world has moved on so that they can be bootstrapped.
void RemoteEnvironment::truncate(std::size_t env_index, const BatchStep& step) {
  Environment::truncate(env_index, step);
  if (agents_.size() == 1) return;
  const auto [shard, index] = shards_.find(env_index);
  std::string message;
  pack(message, index);
  shard.bridge.ask(Bridge::Request::truncate, message);
  shard.shared->read_truncations(index, step.slice(shard.envs));
}

Value RemoteEnvironment::metrics(std::size_t env_index) {
  const auto [shard, index] = shards_.find(env_index);
  Value metrics = Value::table();
  if (reads_last_info_) {
    std::string message;
    pack(message, index);
    metrics = parse_json(shard.bridge.ask(Bridge::Request::metrics, message));
  }
  if (const double success = shard.shared->successes.data[index]; !std::isnan(success))
    metrics.set(success_metric, success);
  const Names& declared = shards_.declared_metrics();
  for (std::size_t column = 0; column < declared.size(); ++column) {
    std::vector<double> values;
    for (std::size_t seat = seats_of(index).offset; seat < seats_of(index).end(); ++seat) {
      const double value = shard.shared->metrics.row(seat)[column];
      if (!std::isnan(value)) values.push_back(value);
    }
    metrics.set(declared[column], values.empty() ? NAN : mean(values));
  }
  return metrics;
}

std::string RemoteEnvironment::encode_gif() {
  return std::string(shards_.first_bridge().ask(Bridge::Request::encode_gif));
}

void RemoteEnvironment::compute_rewards(const GoalQuery& query) {
  std::string message;
  pack_all(message, query.achieved.flat());
  pack_all(message, query.desired.flat());
  std::string_view answer = shards_.first_bridge().ask(Bridge::Request::compute_rewards, message);
  unpack_all(answer, query.rewards);
  unpack_all(answer, query.terminated);
}

}  // namespace rltrain
