#include "rl/samples.hpp"

#include <algorithm>
#include <numeric>

namespace rltrain {

std::size_t Samples::longest_sequence() const {
  return sequences.empty() ? 1 : std::ranges::max(sequences, {}, &Range::size).size;
}

std::span<const float> Samples::next_observation(std::size_t sample) const {
  if (dones[sample] == DoneType::none) return observations.view().row(sample + 1);
  if (dones[sample] == DoneType::terminated) return {};
  return final_observations.view().row(
      static_cast<std::size_t>(std::ranges::lower_bound(truncated, sample) - truncated.begin()));
}

void Samples::gather(const Rollout& rollout, Range envs, const Preprocessor& preprocessor) {
  const std::span<const std::size_t> lengths = envs.of(rollout.lengths);
  const std::size_t count = std::reduce(lengths.begin(), lengths.end());
  const std::size_t width = rollout.observation(0, 0).size();
  const double* const raw_rewards = rollout.columns[column::rewards].data;
  const DoneType* const raw_dones = rollout.columns[column::dones].data;
  rewards.resize(count);
  dones.resize(count);
  rows_.resize(count);
  truncated.clear();
  final_observations.reshape(0, width);

  std::size_t first = 0;
  for (std::size_t env_index = envs.offset; env_index < envs.end(); ++env_index) {
    const Range steps{first, rollout.lengths[env_index]};
    first = steps.end();
    const std::span<std::size_t> rows = steps.of(rows_);
    const std::span<DoneType> env_dones = steps.of(dones);
    for (std::size_t t = 0; t < steps.size; ++t) rows[t] = rollout.row_of(t, env_index);
    std::ranges::transform(rows, env_dones.begin(),
                           [=](std::size_t row) { return raw_dones[row]; });
    if (steps.size > 0 && env_dones.back() == DoneType::none)
      env_dones.back() = DoneType::truncated;
    for (std::size_t t = 0; t < steps.size; ++t) {
      if (env_dones[t] != DoneType::truncated) continue;
      truncated.push_back(steps.offset + t);
      const Matrix finals = final_observations.reshape(truncated.size(), width);
      copy_row(rollout.next_observation(t, env_index), finals.row(finals.rows - 1).data());
    }
  }
  for (std::size_t i = 0; i < count; ++i) rewards[i] = preprocessor.reward(raw_rewards[rows_[i]]);
  pick_rows(rollout.columns[column::observations], rows_, observations);
  preprocessor.observations(observations.view(), observations.view());
  preprocessor.observations(final_observations.view(), final_observations.view());
  observations_on_device.clear();
  pick_rows(rollout.columns[column::actions], rows_, actions);
  columns.gather(rollout.columns, rows_, column::starts.index);
  starts = columns[column::starts].flat();
  log_probabilities = columns[column::log_probabilities].flat();
  seeds = columns[column::seeds].flat();
}

}  // namespace rltrain
