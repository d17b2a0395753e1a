#include "env/gymnasium/remote.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "rl/spaces_json.hpp"

namespace rltrain {
namespace {

using Request = Bridge::Request;

/// The batches that are open in this process, to explain why one more cannot be.
std::atomic<std::size_t> open_batches = 0;

Value describe_layout(const RowLayout& layout) {
  Value::Array offsets;
  for (const Range& part : layout.parts) offsets.emplace_back(part.offset);
  return Value::table({{"parts", offsets},
                       {"mask", layout.mask.offset},
                       {"teacher", layout.teacher.offset},
                       {"info", layout.info.offset},
                       {"width", layout.width}});
}

Value::Array entries_of(const Value& recipe, std::string_view key) {
  const Value* list = recipe.find(key);
  return list != nullptr ? list->items() : Value::Array();
}

bool has_work(const BatchStep& step, Range envs) {
  return std::ranges::any_of(envs.of(step.active), std::identity());
}

}  // namespace

RemoteEnvironment::RemoteEnvironment(const std::string& python, Value recipe, std::size_t processes,
                                     const EnvRequest& request)
    : reads_last_info_(request.purpose != EnvPurpose::training),
      steps_together_(recipe.find("steps_together") != nullptr) {
  for (const Value& metric : entries_of(recipe, "metrics"))
    declared_metrics_.push_back(metric.items()[0].string());
  try {
    open(python, std::move(recipe), processes, request);
  } catch (const Failure& failure) {
    if (open_batches == 0 && shards_.size() < 2) throw;
    throw Failure(
        std::string(failure.what()) +
        "\n  other copies were open. If only one can exist on a machine, set env.count = "
        "1, sync.workers = 1 and eval.episodes = 0, and score it afterwards with `rltrain "
        "eval --set eval.count=1`");
  }
  ++open_batches;
}

RemoteEnvironment::~RemoteEnvironment() {
  for (Shard& shard : shards_) shard.bridge.start_closing();
  --open_batches;
}

void RemoteEnvironment::open(const std::string& python, Value recipe, std::size_t processes,
                             const EnvRequest& request) {
  recipe.set("seed", Random(request.seed).bits() >> 33);
  processes = std::min(processes, request.num_envs);
  const auto edge = [&](std::size_t index) { return request.num_envs * index / processes; };
  for (std::size_t i = 0; i < processes; ++i) {
    Shard& shard =
        shards_.emplace_back(python, request.timeout, Range{edge(i), edge(i + 1) - edge(i)});
    recipe.set("num_envs", shard.envs.size);
    recipe.set("first_index", shard.envs.offset);
    shard.bridge.send(Request::open, to_json(recipe));
  }
  for (Shard& shard : shards_) {
    const Value description = parse_json(shard.bridge.receive());
    const Spaces spaces = spaces_from_value(description);
    has_goals_ = description.find("goals") != nullptr;
    if (&shard == &shards_.front()) spaces_ = spaces;
    if (spaces != spaces_) throw Failure("its copies have different spaces");
    shard.shared = std::make_unique<SharedStep>(
        shard.bridge.memory(),
        SharedStep::Sizes{shard.envs.size, spaces_.action_width(), spaces_.observation_width(),
                          entries_of(recipe, "constants").size(), declared_metrics_.size()});
    shard.bridge.ask(Request::set_layout,
                     to_json(Value::table({{"memory", shard.shared->layout()},
                                           {"row", describe_layout(spaces_.row_layout())}})));
  }
}

std::pair<RemoteEnvironment::Shard&, std::uint32_t> RemoteEnvironment::find(std::size_t env_index) {
  Shard& shard = *std::ranges::partition_point(
      shards_, [env_index](const Shard& own) { return own.envs.end() <= env_index; });
  return {shard, static_cast<std::uint32_t>(env_index - shard.envs.offset)};
}

void RemoteEnvironment::set_constants(std::size_t env_index, std::span<const double> values) {
  const auto [shard, own] = find(env_index);
  std::ranges::copy(values, shard.shared->constants.row(own).begin());
}

void RemoteEnvironment::reset(std::size_t env_index, Seed seed, std::span<float> observation) {
  const auto [shard, own] = find(env_index);
  // A vector environment resets all its copies at once, from the first one's seed.
  if (!steps_together_ || own == 0) {
    std::string message;
    pack(message, own);
    // Many environments hand their seed to code that takes only a signed 32-bit number.
    pack(message, static_cast<std::uint32_t>(Random(seed).bits() >> 33));
    shard.bridge.ask(Request::reset, message);
  }
  std::ranges::copy(shard.shared->observations.row(own), observation.begin());
}

void RemoteEnvironment::step(const BatchStep& step) {
  for (Shard& shard : shards_) {
    if (!has_work(step, shard.envs)) continue;
    shard.shared->write_actions(step, shard.envs);
    shard.bridge.send(Request::step, "");
  }
  for (Shard& shard : shards_) {
    if (!has_work(step, shard.envs)) continue;
    shard.bridge.receive();
    shard.shared->read_results(step, shard.envs,
                               steps_together_ ? DoneType::reset : DoneType::truncated);
  }
}

Value RemoteEnvironment::metrics(std::size_t env_index) {
  const auto [shard, own] = find(env_index);
  Value metrics = Value::table();
  if (reads_last_info_) {
    std::string message;
    pack(message, own);
    metrics = parse_json(shard.bridge.ask(Request::metrics, message));
  }
  if (const double success = shard.shared->successes.data[own]; !std::isnan(success))
    metrics.set(success_metric, success);
  for (std::size_t i = 0; i < declared_metrics_.size(); ++i)
    metrics.set(declared_metrics_[i], shard.shared->metrics.row(own)[i]);
  return metrics;
}

void RemoteEnvironment::compute_rewards(const GoalQuery& query) {
  std::string message;
  pack_all(message, query.achieved.flat());
  pack_all(message, query.desired.flat());
  std::string_view answer = first_bridge().ask(Request::compute_rewards, message);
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
