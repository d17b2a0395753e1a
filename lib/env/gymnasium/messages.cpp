#include "env/gymnasium/messages.hpp"

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "config/key_error.hpp"
#include "env/env_log.hpp"

namespace rltrain {

constexpr const char* invalid_answer = "its Python process sent something that is no answer";

std::size_t answer_size(std::string_view header) {
  constexpr std::uint64_t largest_payload = std::uint64_t{1} << 33;
  const auto kind = unpack<char>(header);
  const auto size = unpack<std::uint64_t>(header);
  if (std::string_view("kfriwc").find(kind) == std::string_view::npos || size > largest_payload)
    throw Failure(invalid_answer);
  return message_header_size + size;
}

bool log_if_notice(std::string_view message) {
  const char kind = message.front();
  if (kind == 'i') inform_once(std::string(message.substr(message_header_size)));
  if (kind == 'w') warn_once(std::string(message.substr(message_header_size)));
  return kind == 'i' || kind == 'w' || kind == 'c';
}

std::string_view answer_payload(std::string_view answer) {
  const std::string_view payload = answer.substr(message_header_size);
  if (answer.front() == 'k') return payload;
  if (answer.front() == 'f') throw Failure(std::string(payload));
  const Value error = parse_json(payload);
  throw KeyError(error.at("key").string(), error.at("message").string(), error.at("hint").string());
}

void read_results(std::string_view payload, Range envs, const BatchStep& step) {
  for (std::size_t env_index = envs.offset; env_index < envs.end(); ++env_index) {
    if (step.active[env_index] == 0) continue;
    step.rewards[env_index] = unpack<double>(payload);
    step.dones[env_index] = unpack<DoneType>(payload);
    if (step.dones[env_index] > DoneType::truncated) throw Failure(invalid_answer);
    if (step.dones[env_index] != DoneType::none)
      unpack_all(payload, step.final_observations.row(env_index));
    unpack_all(payload, step.observations.row(env_index));
  }
}

}  // namespace rltrain
