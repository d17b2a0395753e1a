#include "env/gymnasium/remote.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "env/gymnasium/messages.hpp"
#include "rl/spaces_json.hpp"

namespace rltrain {
namespace {

using Request = Bridge::Request;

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
  processes = std::min(processes, request.num_envs);
  const auto edge = [&](std::size_t index) { return request.num_envs * index / processes; };
  for (std::size_t i = 0; i < processes; ++i) {
    Share& share =
        shares_.emplace_back(python, request.timeout, Range{edge(i), edge(i + 1) - edge(i)});
    recipe.set("slots", share.envs.size);
    share.bridge.send(Request::open, to_json(recipe));
  }
  for (Share& share : shares_) {
    const Spaces spaces = spaces_from_value(parse_json(share.bridge.receive()));
    if (&share == &shares_.front()) spaces_ = spaces;
    if (spaces != spaces_) throw Failure("its copies have different spaces");
    share.bridge.ask(Request::lay_out, describe_layout(spaces_.row_layout()));
  }
}

Bridge& RemoteEnvironment::address(std::size_t env_index) {
  Share& share = *std::ranges::find_if(
      shares_, [env_index](const Share& own) { return env_index < own.envs.end(); });
  message_.clear();
  pack(message_, static_cast<std::uint32_t>(env_index - share.envs.offset));
  return share.bridge;
}

void RemoteEnvironment::reset(std::size_t env_index, Seed seed, std::span<float> observation) {
  Bridge& bridge = address(env_index);
  // Many environments hand their seed to code that takes only a signed 32-bit number.
  pack(message_, static_cast<std::uint32_t>(Random(seed).bits() >> 33));
  std::string_view reply = bridge.ask(Request::reset, message_);
  unpack_all(reply, observation);
}

void RemoteEnvironment::step(const BatchStep& step) {
  for (Share& share : shares_) {
    if (!has_work(step, share.envs)) continue;
    message_.clear();
    pack_all(message_, step.actions.slice(share.envs.offset, share.envs.size).flat());
    pack_all(message_, share.envs.of(step.active));
    share.bridge.send(Request::step, message_);
  }
  for (Share& share : shares_) {
    if (has_work(step, share.envs)) read_results(share.bridge.receive(), share.envs, step);
  }
}

Value RemoteEnvironment::metrics(std::size_t env_index) {
  Bridge& bridge = address(env_index);
  return parse_json(bridge.ask(Request::metrics, message_));
}

std::string RemoteEnvironment::save(std::size_t) const {
  throw Failure("a Gymnasium environment's state cannot be saved");
}

void RemoteEnvironment::load(std::size_t, std::string_view) {
  throw Failure("a Gymnasium environment's state cannot be loaded");
}

}  // namespace rltrain
