#include "rl/rollout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"

namespace rltrain {

Columns step_columns(std::size_t observation_width, std::size_t action_width) {
  // In the order of the indices in `column`.
  Columns columns;
  columns.declare<float>("observations", observation_width);
  columns.declare<float>("actions", action_width);
  columns.declare<double>("rewards");
  columns.declare<DoneType>("dones");
  columns.declare<std::uint8_t>("starts");
  columns.declare<float>("log_probabilities");
  columns.declare<std::uint64_t>("seeds");
  return columns;
}

Rollout::Rollout(const Spaces& spaces, std::size_t num_envs)
    : columns(step_columns(spaces.observation_width(), spaces.action_width())), lengths(num_envs) {
  columns.resize(num_envs);
}

Rollout::Rollout(const Rollout& other, std::size_t num_envs) : lengths(num_envs) {
  columns.gather(other.columns, {});
  columns.resize(num_envs);
}

void Rollout::restart() {
  if (duration_ > 0)
    std::ranges::copy(latest_observations().flat(), columns[column::observations].data);
  duration_ = 0;
  columns.resize(num_envs());
  std::ranges::fill(lengths, 0);
}

void Rollout::extend() {
  if (duration_++ == 0) final_observations_.reshape(0, 0);
  columns.resize(row_of(duration_ + 1, 0));
  if (final_rows_.size() < columns.rows()) final_rows_.resize(columns.rows());
}

Rollout::Step Rollout::append() {
  const Range rows{row_of(duration_, 0), num_envs()};
  extend();
  const auto of = [&](auto column) { return columns[column].slice(rows); };
  return {.observations = of(column::observations),
          .starts = of(column::starts).flat(),
          .seeds = of(column::seeds).flat(),
          .actions = of(column::actions),
          .log_probabilities = of(column::log_probabilities).flat(),
          .rewards = of(column::rewards).flat(),
          .dones = of(column::dones).flat(),
          .next_observations = latest_observations()};
}

void Rollout::add(std::size_t env_index, const Columns& steps, std::size_t row,
                  std::span<const float> next_observation) {
  const std::size_t t = lengths[env_index]++;
  if (t == duration_) extend();
  columns.copy_row(row_of(t, env_index), steps, row);
  if (done(t, env_index) != DoneType::none)
    return keep_final_observation(t, env_index, next_observation);
  copy_row(next_observation, columns[column::observations].row(row_of(t + 1, env_index)).data());
}

void Rollout::add_all(std::size_t env_index, const Rollout& from, std::size_t from_index) {
  for (std::size_t t = 0; t < from.lengths[from_index]; ++t)
    add(env_index, from.columns, from.row_of(t, from_index), from.next_observation(t, from_index));
}

void Rollout::keep_final_observation(std::size_t env_index, std::span<const float> observation) {
  keep_final_observation(duration_ - 1, env_index, observation);
}

void Rollout::keep_final_observation(std::size_t t, std::size_t env_index,
                                     std::span<const float> observation) {
  const std::size_t row = final_observations_.view().rows;
  copy_row(observation, final_observations_.reshape(row + 1, observation.size()).row(row).data());
  final_rows_[row_of(t, env_index)] = row;
}

void Rollout::truncate_after(std::size_t steps, std::size_t env_index,
                             std::span<const float> observation) {
  if (steps == 0 || done(steps - 1, env_index) != DoneType::none) return;
  columns[column::dones].data[row_of(steps - 1, env_index)] = DoneType::truncated;
  keep_final_observation(steps - 1, env_index, observation);
}

void Rollout::drop_void_steps() {
  for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
    const std::size_t length = lengths[env_index];
    std::size_t kept = 0;
    for (std::size_t t = 0; t < length; ++t) {
      if (done(t, env_index) == DoneType::abandoned)
        truncate_after(kept, env_index, observation(t, env_index));
      if (is_void(done(t, env_index)) || kept++ == t) continue;
      columns.copy_row(row_of(kept - 1, env_index), columns, row_of(t, env_index));
      final_rows_[row_of(kept - 1, env_index)] = final_rows_[row_of(t, env_index)];
    }
    // The observation after an environment's last step moves along with that step.
    if (kept < length)
      columns.copy_row(row_of(kept, env_index), columns, row_of(length, env_index));
    lengths[env_index] = kept;
  }
}

std::size_t Rollout::step_count() const { return std::reduce(lengths.begin(), lengths.end()); }

std::span<const float> Rollout::next_observation(std::size_t t, std::size_t env_index) const {
  if (done(t, env_index) == DoneType::none) return observation(t + 1, env_index);
  return final_observations_.view().row(final_rows_[row_of(t, env_index)]);
}

// A next observation is stored only if it is not the following row's observation: after an
// episode's last step, and after an environment's last step.
void Rollout::persist(const Archive& archive) {
  std::vector<std::size_t> rows, saved_lengths = lengths;
  std::vector<float> finals;
  for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
    for (std::size_t t = 0; t < lengths[env_index]; ++t) {
      rows.push_back(row_of(t, env_index));
      if (done(t, env_index) != DoneType::none || t + 1 == lengths[env_index])
        std::ranges::copy(next_observation(t, env_index), std::back_inserter(finals));
    }
  }
  Columns steps;
  steps.gather(columns, rows);
  archive.array("lengths", saved_lengths);
  steps.resize(std::reduce(saved_lengths.begin(), saved_lengths.end()));
  steps.persist(archive);
  archive.vector("final_observations", finals);
  if (!archive.is_loading()) return;

  restart();
  const ConstMatrix observations = steps[column::observations];
  std::span<const float> rest = finals;
  const auto next_final = [&] {
    if (rest.size() < observations.columns) throw Failure("a saved rollout is incomplete");
    return std::exchange(rest, rest.subspan(observations.columns)).first(observations.columns);
  };
  for (std::size_t env_index = 0, row = 0; env_index < num_envs(); ++env_index) {
    for (std::size_t left = saved_lengths[env_index]; left > 0; --left, ++row) {
      const bool is_final = steps[column::dones].data[row] != DoneType::none || left == 1;
      add(env_index, steps, row, is_final ? next_final() : observations.row(row + 1));
    }
  }
}

}  // namespace rltrain
