#include "env/gymnasium/remote.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "rl/spaces_json.hpp"

namespace rltrain {

RemoteEnvironment::RemoteEnvironment(const std::string& python, const Value& recipe,
                                     std::size_t processes, const EnvRequest& request)
    : shards_(python, recipe, processes, request),
      spaces_(spaces_from_value(shards_.description())),
      has_goals_(shards_.description().find("goals") != nullptr),
      reads_last_info_(request.purpose != EnvPurpose::training),
      steps_together_(recipe.find("steps_together") != nullptr) {
  shards_.share_memory(1, spaces_.action_width(), spaces_.observation_width(),
                       describe_layout(spaces_.row_layout()));
}

void RemoteEnvironment::set_constants(std::size_t env_index, std::span<const double> values) {
  const auto [shard, own] = shards_.find(env_index);
  std::ranges::copy(values, shard.shared->constants.row(own).begin());
}

void RemoteEnvironment::reset(std::size_t env_index, Seed seed, std::span<float> observation) {
  const auto [shard, own] = shards_.find(env_index);
  // A vector environment resets all its copies at once, from the first one's seed.
  if (!steps_together_ || own == 0) shards_.reset(env_index, seed);
  std::ranges::copy(shard.shared->observations.row(own), observation.begin());
}

void RemoteEnvironment::step(const BatchStep& step) {
  const DoneType highest = steps_together_ ? DoneType::reset : DoneType::truncated;
  shards_.step(
      step.active,
      [&](const Shards::Shard& shard) { shard.shared->write_actions(step, shard.envs); },
      [&](const Shards::Shard& shard) { shard.shared->read_results(step, shard.envs, highest); });
}

Value RemoteEnvironment::metrics(std::size_t env_index) {
  const auto [shard, own] = shards_.find(env_index);
  Value metrics = Value::table();
  if (reads_last_info_) {
    std::string message;
    pack(message, own);
    metrics = parse_json(shard.bridge.ask(Bridge::Request::metrics, message));
  }
  if (const double success = shard.shared->successes.data[own]; !std::isnan(success))
    metrics.set(success_metric, success);
  const Names& declared = shards_.declared_metrics();
  for (std::size_t i = 0; i < declared.size(); ++i)
    metrics.set(declared[i], shard.shared->metrics.row(own)[i]);
  return metrics;
}

void RemoteEnvironment::compute_rewards(const GoalQuery& query) {
  std::string message;
  pack_all(message, query.achieved.flat());
  pack_all(message, query.desired.flat());
  std::string_view answer = first_bridge().ask(Bridge::Request::compute_rewards, message);
  unpack_all(answer, query.rewards);
  unpack_all(answer, query.terminated);
}

std::string RemoteEnvironment::save(std::size_t) const {
  throw Failure("a Gymnasium environment's state cannot be saved");
}

void RemoteEnvironment::load(std::size_t, std::string_view) {
  throw Failure("a Gymnasium environment's state cannot be loaded");
}

}  // namespace rltrain
