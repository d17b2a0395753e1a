#include "env/pettingzoo/remote.hpp"

#include <cmath>

#include "base/error.hpp"
#include "metrics/statistics.hpp"
#include "rl/spaces_json.hpp"

namespace rltrain {

RemoteAgents::RemoteAgents(const std::string& python, const Value& recipe, std::size_t processes,
                           const EnvRequest& request)
    : shards_(python, recipe, processes, request) {
  Value::Array layouts;
  for (const Value& agent : shards_.description().items()) {
    agents_.push_back({agent.at("name").string(), spaces_from_value(agent)});
    layouts.push_back(describe_layout(agents_.back().spaces.row_layout()));
  }
  const RowWidths widths(agents_);
  shards_.share_memory(agents_.size(), widths.action, widths.observation, layouts);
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
