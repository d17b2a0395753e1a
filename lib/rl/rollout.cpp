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

void Rollout::add(std::size_t env_index, const Decision& decision) {
  const Transition& step = decision.transition;
  if (step.done == DoneType::abandoned)
    return truncate_after(lengths[env_index], env_index, step.observation);
  const std::size_t t = lengths[env_index]++;
  if (t == duration_) append();
  const std::size_t row = at(t, env_index);
  copy_row(step.observation, observations_.view().row(row).data());
  copy_row(step.action, actions_.view().row(row).data());
  starts_[row] = step.starts ? 1 : 0;
  seeds_[row] = decision.seed;
  log_probabilities_[row] = decision.log_probability;
  rewards_[row] = step.reward;
  dones_[row] = step.done;
  if (decision.is_generated) {
    is_generated_.resize(starts_.size());
    is_generated_[row] = *decision.is_generated ? 1 : 0;
  }
  if (step.done != DoneType::none)
    return keep_final_observation(t, env_index, step.next_observation);
  copy_row(step.next_observation, observations_.view().row(at(t + 1, env_index)).data());
}

void Rollout::add_all(std::size_t env_index, const Rollout& from, std::size_t from_index) {
  for (std::size_t t = 0; t < from.lengths[from_index]; ++t)
    add(env_index, from.decision(t, from_index));
}

Decision Rollout::decision(std::size_t t, std::size_t env_index) const {
  return {transition(t, env_index), log_probability(t, env_index), seed(t, env_index),
          marks_generated() ? std::optional(is_generated(t, env_index)) : std::nullopt};
}

void Rollout::keep_final_observation(std::size_t env_index, std::span<const float> observation) {
  keep_final_observation(duration_ - 1, env_index, observation);
}

void Rollout::keep_final_observation(std::size_t t, std::size_t env_index,
                                     std::span<const float> observation) {
  const std::size_t row = final_observations_.view().rows;
  std::ranges::copy(observation,
                    final_observations_.reshape(row + 1, observation.size()).row(row).begin());
  final_rows_[at(t, env_index)] = row;
}

void Rollout::truncate_after(std::size_t steps, std::size_t env_index,
                             std::span<const float> observation) {
  if (steps == 0 || done(steps - 1, env_index) != DoneType::none) return;
  dones_[at(steps - 1, env_index)] = DoneType::truncated;
  keep_final_observation(steps - 1, env_index, observation);
}

void Rollout::drop_void_steps() {
  const Matrix observations = observations_.view(), actions = actions_.view();
  std::vector<std::size_t>& kept = kept_lengths_;
  kept.assign(num_envs(), 0);
  for (std::size_t t = 0; t < duration_; ++t) {
    for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
      const std::size_t from = at(t, env_index);
      if (t >= lengths[env_index] || dones_[from] == DoneType::reset) continue;
      if (dones_[from] == DoneType::abandoned) {
        truncate_after(kept[env_index], env_index, observations.row(from));
        continue;
      }
      const std::size_t to = at(kept[env_index]++, env_index);
      if (to == from) continue;
      copy_row(observations.row(from), observations.row(to).data());
      copy_row(actions.row(from), actions.row(to).data());
      starts_[to] = starts_[from];
      seeds_[to] = seeds_[from];
      log_probabilities_[to] = log_probabilities_[from];
      rewards_[to] = rewards_[from];
      dones_[to] = dones_[from];
      final_rows_[to] = final_rows_[from];
    }
  }
  // The observation after an environment's last step moves along with that step.
  for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
    if (kept[env_index] == lengths[env_index]) continue;
    copy_row(observations.row(at(lengths[env_index], env_index)),
             observations.row(at(kept[env_index], env_index)).data());
  }
  std::swap(lengths, kept);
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
