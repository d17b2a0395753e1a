#include "env/gymnasium/messages.hpp"

#include "base/bytes.hpp"
#include "base/json.hpp"
#include "config/key_error.hpp"

namespace rltrain {

constexpr const char* no_answer = "its Python process sent something that is no answer";

std::size_t answer_size(std::string_view header) {
  constexpr std::uint64_t largest_payload = std::uint64_t{1} << 33;
  const auto kind = unpack<char>(header);
  const auto size = unpack<std::uint64_t>(header);
  if (std::string_view("kfr").find(kind) == std::string_view::npos || size > largest_payload)
    throw Failure(no_answer);
  return message_header_size + size;
}

std::string_view open_answer(std::string_view answer) {
  const std::string_view payload = answer.substr(message_header_size);
  if (answer.front() == 'k') return payload;
  if (answer.front() == 'f') throw Failure(std::string(payload));
  const Value refusal = parse_json(payload);
  throw KeyError(refusal.at("key").string(), refusal.at("message").string(),
                 refusal.at("hint").string());
}

void read_results(std::string_view payload, Range slots, const BatchStep& step) {
  for (std::size_t slot = slots.offset; slot < slots.end(); ++slot) {
    if (step.active[slot] == 0) continue;
    step.rewards[slot] = unpack<double>(payload);
    step.endings[slot] = unpack<Ending>(payload);
    if (step.endings[slot] > Ending::truncated) throw Failure(no_answer);
    if (step.endings[slot] != Ending::none) unpack_all(payload, step.final_observations.row(slot));
    unpack_all(payload, step.observations.row(slot));
  }
}

}  // namespace rltrain
