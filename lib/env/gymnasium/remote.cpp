#include "env/gymnasium/remote.hpp"

#include <algorithm>
#include <atomic>

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "env/gymnasium/messages.hpp"
#include "rl/spaces_json.hpp"

namespace rltrain {
namespace {

using Request = Bridge::Request;

/// The batches that are open in this process, to explain why one more cannot be.
std::atomic<std::size_t> open_batches = 0;

std::string describe_layout(const RowLayout& layout) {
  Value::Array offsets;
  for (const Range& part : layout.parts) offsets.emplace_back(part.offset);
  return to_json(Value::table({{"parts", offsets},
                               {"mask", layout.mask.offset},
                               {"teacher", layout.teacher.offset},
                               {"width", layout.width}}));
}

bool has_work(const BatchStep& step, Range envs) {
  return std::ranges::any_of(envs.of(step.active), std::identity());
}

}  // namespace

RemoteEnvironment::RemoteEnvironment(const std::string& python, Value recipe, std::size_t processes,
                                     const EnvRequest& request) {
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
    const Spaces spaces = spaces_from_value(parse_json(shard.bridge.receive()));
    if (&shard == &shards_.front()) spaces_ = spaces;
    if (spaces != spaces_) throw Failure("its copies have different spaces");
    shard.bridge.ask(Request::set_layout, describe_layout(spaces_.row_layout()));
  }
}

Bridge& RemoteEnvironment::start_message(std::size_t env_index) {
  Shard& shard = *std::ranges::find_if(
      shards_, [env_index](const Shard& own) { return env_index < own.envs.end(); });
  message_.clear();
  pack(message_, static_cast<std::uint32_t>(env_index - shard.envs.offset));
  return shard.bridge;
}

void RemoteEnvironment::reset(std::size_t env_index, Seed seed, std::span<float> observation) {
  Bridge& bridge = start_message(env_index);
  // Many environments hand their seed to code that takes only a signed 32-bit number.
  pack(message_, static_cast<std::uint32_t>(Random(seed).bits() >> 33));
  std::string_view reply = bridge.ask(Request::reset, message_);
  unpack_all(reply, observation);
}

void RemoteEnvironment::step(const BatchStep& step) {
  for (Shard& shard : shards_) {
    if (!has_work(step, shard.envs)) continue;
    message_.clear();
    pack_all(message_, step.actions.slice(shard.envs.offset, shard.envs.size).flat());
    pack_all(message_, shard.envs.of(step.active));
    shard.bridge.send(Request::step, message_);
  }
  for (Shard& shard : shards_) {
    if (has_work(step, shard.envs)) read_results(shard.bridge.receive(), shard.envs, step);
  }
}

Value RemoteEnvironment::metrics(std::size_t env_index) {
  Bridge& bridge = start_message(env_index);
  return parse_json(bridge.ask(Request::metrics, message_));
}

std::string RemoteEnvironment::save(std::size_t) const {
  throw Failure("a Gymnasium environment's state cannot be saved");
}

void RemoteEnvironment::load(std::size_t, std::string_view) {
  throw Failure("a Gymnasium environment's state cannot be loaded");
}

}  // namespace rltrain
