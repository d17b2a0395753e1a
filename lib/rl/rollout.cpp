#include "rl/rollout.hpp"

#include <algorithm>
#include <numeric>

namespace rltrain {

Rollout::Rollout(const Spaces& spaces, std::size_t slots) : lengths(slots) {
  observations_.reshape(slots, spaces.observation_width());
  final_observations_.reshape(0, spaces.observation_width());
  actions_.reshape(0, spaces.action_width());
}

void Rollout::restart() {
  if (duration_ > 0) std::ranges::copy(latest_observations().flat(), observations_.view().data);
  duration_ = 0;
  std::ranges::fill(lengths, 0);
  final_observations_.reshape(0, final_observations_.view().columns);
}

Rollout::Step Rollout::append() {
  const std::size_t first = duration_++ * slots();
  const std::size_t end = first + slots();
  if (end > rewards_.size()) {
    log_probabilities_.resize(end);
    starts_.resize(end);
    seeds_.resize(end);
    rewards_.resize(end);
    endings_.resize(end);
    final_rows_.resize(end);
  }
  const Matrix observations = observations_.reshape(end + slots(), observations_.view().columns);
  return {.observations = observations.slice(first, slots()),
          .starts = {&starts_[first], slots()},
          .seeds = {&seeds_[first], slots()},
          .actions = actions_.reshape(end, actions_.view().columns).slice(first, slots()),
          .log_probabilities = {&log_probabilities_[first], slots()},
          .rewards = {&rewards_[first], slots()},
          .endings = {&endings_[first], slots()},
          .next_observations = observations.slice(end, slots())};
}

void Rollout::keep_final_observation(std::size_t slot, std::span<const float> observation) {
  const std::size_t row = final_observations_.view().rows;
  std::ranges::copy(observation,
                    final_observations_.reshape(row + 1, observation.size()).row(row).begin());
  final_rows_[at(duration_ - 1, slot)] = row;
}

std::size_t Rollout::step_count() const { return std::reduce(lengths.begin(), lengths.end()); }

std::span<const float> Rollout::outcome(std::size_t t, std::size_t slot) const {
  if (ending(t, slot) == Ending::none) return observation(t + 1, slot);
  return final_observations_.view().row(final_rows_[at(t, slot)]);
}

}  // namespace rltrain
