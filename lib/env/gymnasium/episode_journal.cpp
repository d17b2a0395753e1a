#include "env/gymnasium/episode_journal.hpp"

#include <utility>

#include "base/bytes.hpp"
#include "base/checksum.hpp"

namespace rltrain {
namespace {

/// Enough for half a million steps of one choice.
constexpr std::size_t largest_journal = std::size_t{1} << 22;

template <class T>
std::uint32_t add_to_checksum(std::uint32_t checksum, std::span<T> items) {
  return crc32c({reinterpret_cast<const char*>(items.data()), items.size_bytes()}, checksum);
}

std::uint32_t checksum_of_turn(const BatchStep& step, std::size_t env_index, bool is_start) {
  const Range seats = step.seats(env_index);
  std::uint32_t checksum = add_to_checksum(0, seats.of(step.has_turn));
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
    if (step.has_turn[seat] != 0) checksum = add_to_checksum(checksum, step.observations.row(seat));
  });
  if (is_start) return checksum;
  return add_to_checksum(add_to_checksum(checksum, seats.of(step.rewards)), seats.of(step.dones));
}

}  // namespace

void EpisodeJournal::start(const BatchStep& step, std::size_t env_index) {
  entries.clear();
  pack(entries, checksum_of_turn(step, env_index, true));
}

void EpisodeJournal::add_actions(const BatchStep& step, std::size_t env_index) {
  if (entries.size() > largest_journal) entries.clear();
  if (entries.empty()) return;
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
    if (step.has_turn[seat] != 0) pack_all(entries, step.actions.row(seat));
  });
}

void EpisodeJournal::add_result(const BatchStep& step, std::size_t env_index) {
  if (step.is_over(env_index)) return start(step, env_index);
  if (!entries.empty()) pack(entries, checksum_of_turn(step, env_index, false));
}

bool EpisodeJournal::Reader::matches(const BatchStep& step, std::size_t env_index) {
  return unpack<std::uint32_t>(rest_) ==
         checksum_of_turn(step, env_index, std::exchange(is_at_start_, false));
}

bool EpisodeJournal::Reader::take_actions(StepBuffers& buffers, std::size_t env_index) {
  if (rest_.empty()) return false;
  buffers.view().for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
    if (buffers.has_turn[seat] != 0) unpack_all(rest_, buffers.actions.view().row(seat));
  });
  return true;
}

}  // namespace rltrain
