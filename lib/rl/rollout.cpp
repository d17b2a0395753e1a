#include "rl/rollout.hpp"

#include <algorithm>
#include <numeric>

namespace rltrain {

Rollout::Rollout(const Spaces& spaces, std::size_t num_envs) : lengths(num_envs) {
  observations_.reshape(num_envs, spaces.observation_width());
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
  const std::size_t first = duration_++ * num_envs();
  const std::size_t end = first + num_envs();
  if (end > rewards_.size()) {
    log_probabilities_.resize(end);
    starts_.resize(end);
    seeds_.resize(end);
    rewards_.resize(end);
    dones_.resize(end);
    final_rows_.resize(end);
  }
  const Matrix observations = observations_.reshape(end + num_envs(), observations_.view().columns);
  return {.observations = observations.slice(first, num_envs()),
          .starts = {&starts_[first], num_envs()},
          .seeds = {&seeds_[first], num_envs()},
          .actions = actions_.reshape(end, actions_.view().columns).slice(first, num_envs()),
          .log_probabilities = {&log_probabilities_[first], num_envs()},
          .rewards = {&rewards_[first], num_envs()},
          .dones = {&dones_[first], num_envs()},
          .next_observations = observations.slice(end, num_envs())};
}

void Rollout::keep_final_observation(std::size_t env_index, std::span<const float> observation) {
  const std::size_t row = final_observations_.view().rows;
  std::ranges::copy(observation,
                    final_observations_.reshape(row + 1, observation.size()).row(row).begin());
  final_rows_[at(duration_ - 1, env_index)] = row;
}

void Rollout::mark_generated(std::span<const std::uint8_t> flags) {
  is_generated_.resize(starts_.size());
  std::ranges::copy(flags, &is_generated_[at(duration_ - 1, 0)]);
}

std::size_t Rollout::step_count() const { return std::reduce(lengths.begin(), lengths.end()); }

std::span<const float> Rollout::next_observation(std::size_t t, std::size_t env_index) const {
  if (done(t, env_index) == DoneType::none) return observation(t + 1, env_index);
  return final_observations_.view().row(final_rows_[at(t, env_index)]);
}

}  // namespace rltrain
