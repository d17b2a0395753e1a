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
  observations.reshape(count, width);
  observations_on_device.clear();
  actions.reshape(count, rollout.action(0, 0).size());
  rewards.resize(count);
  dones.resize(count);
  rows_.resize(count);
  truncated.clear();

  std::size_t row = 0;
  final_observations.reshape(0, width);
  for (std::size_t env_index = envs.offset; env_index < envs.end(); ++env_index) {
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t, ++row) {
      preprocessor.observation(rollout.observation(t, env_index), observations.view().row(row));
      copy_row(rollout.action(t, env_index), actions.view().row(row).data());
      rewards[row] = preprocessor.reward(rollout.reward(t, env_index));
      rows_[row] = rollout.row_of(t, env_index);
      const bool ends_mid_episode =
          t + 1 == rollout.lengths[env_index] && rollout.done(t, env_index) == DoneType::none;
      dones[row] = ends_mid_episode ? DoneType::truncated : rollout.done(t, env_index);
      if (dones[row] != DoneType::truncated) continue;
      truncated.push_back(row);
      const Matrix finals = final_observations.reshape(truncated.size(), width);
      preprocessor.observation(rollout.next_observation(t, env_index), finals.row(finals.rows - 1));
    }
  }
  columns.gather(rollout.columns, rows_, column::starts.index);
  starts = columns[column::starts].flat();
  log_probabilities = columns[column::log_probabilities].flat();
  seeds = columns[column::seeds].flat();
}

}  // namespace rltrain
