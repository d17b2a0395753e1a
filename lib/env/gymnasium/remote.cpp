#include "env/gymnasium/remote.hpp"

#include <cmath>
#include <utility>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/os/env_log.hpp"
#include "base/text/json.hpp"
#include "env/step_buffers.hpp"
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

RemoteEnvironment::RemoteEnvironment(const EnvSource& source, const Value& recipe,
                                     std::size_t processes, const EnvRequest& request)
    : shards_(source, recipe, processes, request),
      has_goals_(shards_.description().find("goals") != nullptr),
      reads_last_info_(request.purpose != EnvPurpose::training),
      steps_together_(recipe.find("steps_together") != nullptr),
      is_shared_(source.is_shared),
      num_envs_(request.num_envs),
      can_save_(!request.is_evaluation()),
      journals_(shards_.description().at("may_repeat") == true ? num_envs_ : 0) {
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
  is_sound_ = false;
  if (has_state(env_index)) shards_.reset(env_index, seed);
  shard.shared->read_next_turn(index, step.slice(shard.envs));
  if (!journals_.empty()) journals_[env_index].start(step, env_index);
  is_sound_ = true;
}

void RemoteEnvironment::step(const BatchStep& step) {
  is_sound_ = false;
  for (std::size_t env_index = 0; env_index < journals_.size(); ++env_index) {
    if (step.active[env_index] != 0) journals_[env_index].add_actions(step, env_index);
  }
  shards_.step(step, steps_together_ ? DoneType::reset : DoneType::truncated);
  for (std::size_t env_index = 0; env_index < journals_.size(); ++env_index) {
    if (step.active[env_index] != 0) journals_[env_index].add_result(step, env_index);
  }
  is_sound_ = true;
}

// Python knows more about the agents that wait for their turn: the rewards that they have earned
// since their last one, and whether the world has moved on so that they can be bootstrapped.
void RemoteEnvironment::truncate(std::size_t env_index, const BatchStep& step) {
  Environment::truncate(env_index, step);
  if (agents_.size() == 1) return;
  const auto [shard, index] = shards_.find(env_index);
  shards_.ask(Bridge::Request::truncate, env_index);
  shard.shared->read_truncations(index, step.slice(shard.envs));
}

Value RemoteEnvironment::metrics(std::size_t env_index) {
  const auto [shard, index] = shards_.find(env_index);
  Value metrics = Value::table();
  if (reads_last_info_) metrics = parse_json(shards_.ask(Bridge::Request::metrics, env_index));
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

std::string RemoteEnvironment::encode_video() {
  return std::string(shards_.first_bridge().ask(Bridge::Request::encode_video));
}

bool RemoteEnvironment::has_state(std::size_t env_index) const {
  return !steps_together_ || shards_.find(env_index).second == 0;
}

std::size_t RemoteEnvironment::copies_in_state(std::size_t env_index) const {
  return steps_together_ ? shards_.find(env_index).first.envs.size : 1;
}

// A state has whether the batch was sound, the journal, its number of copies, and Python's part.
std::string RemoteEnvironment::save(std::size_t env_index) const {
  std::string state;
  pack(state, static_cast<std::uint8_t>(is_sound_));
  pack_sized(state, journals_.empty() ? std::string() : journals_[env_index].entries);
  pack(state, copies_in_state(env_index));
  if (has_state(env_index)) state += shards_.ask(Bridge::Request::save, env_index);
  return state;
}

void RemoteEnvironment::load(std::size_t env_index, std::string_view state) {
  if (unpack<std::uint8_t>(state) == 0) obstacle_ = "it had failed";
  const auto entries = unpack_sized<std::string>(state);
  if (!journals_.empty()) journals_[env_index].entries = entries;
  if (unpack<std::size_t>(state) != copies_in_state(env_index)) {
    obstacle_ = "env.processes has changed the size of its vector environments";
  } else if (has_state(env_index)) {
    shards_.ask(Bridge::Request::load, env_index, state);
  }
}

std::string RemoteEnvironment::ask_all(Bridge::Request request) const {
  std::string first;
  for (const Shards::Shard& shard : shards_.all()) {
    const std::string_view answer = shard.bridge().ask(request);
    if (first.empty()) first = answer;
  }
  return first;
}

Restoration RemoteEnvironment::finish_loading() {
  const std::string lack = ask_all(Bridge::Request::restore);
  if (!obstacle_.empty()) return {false, std::exchange(obstacle_, "")};
  if (lack.empty()) return {true, "through state_dict"};
  const auto restart = [&](std::string_view cause) {
    return Restoration{false, fmt::format("{}, and {}", cause, lack)};
  };
  if (is_shared_) return restart("eval.share_env forbids repeating its actions");
  if (journals_.empty()) return restart("a vector environment cannot repeat its episodes");
  if (std::ranges::count(journals_, "", &EpisodeJournal::entries) > 0)
    return restart("an episode's actions are too many to keep");
  const std::string difference = repeat_episodes();
  ask_all(Bridge::Request::restore);
  return difference.empty() ? Restoration{true, "by repeating the episode"} : restart(difference);
}

// No copy takes another action once any result has differed.
std::string RemoteEnvironment::repeat_episodes() try {
  constexpr double silent_seconds = 2;
  ask_all(Bridge::Request::rewind);
  StepBuffers buffers(agents_, num_envs_);
  const BatchStep step = buffers.view();
  std::vector<EpisodeJournal::Reader> readers(journals_.begin(), journals_.end());
  for (std::size_t env_index = 0; env_index < num_envs_; ++env_index) {
    const auto [shard, index] = shards_.find(env_index);
    shard.shared->read_next_turn(index, step.slice(shard.envs));
  }
  const Clock::time_point start = Clock::now();
  for (std::size_t turn = 0;; ++turn) {
    for (std::size_t env_index = 0; env_index < num_envs_; ++env_index) {
      if (buffers.active[env_index] == 0) continue;
      if (!readers[env_index].matches(step, env_index)) {
        return fmt::format("a repeated episode differs {}",
                           turn == 0 ? "from its start" : fmt::format("at its step {}", turn));
      }
      buffers.active[env_index] = readers[env_index].take_actions(buffers, env_index) ? 1 : 0;
    }
    if (std::ranges::count(buffers.active, 1) == 0) return "";
    if (seconds_between(start, Clock::now()) > silent_seconds)
      inform_once("repeating the episodes that were under way");
    shards_.step(step, DoneType::truncated);
  }
} catch (const Failure& failure) {
  return fmt::format("repeating an episode failed: {}", failure.what());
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
