#include "rl/samples.hpp"

#include <algorithm>
#include <numeric>

namespace rltrain {

std::size_t Samples::longest_sequence() const {
  return sequences.empty() ? 1 : std::ranges::max(sequences, {}, &Range::size).size;
}

void Samples::gather(const Rollout& rollout, Range slots, const Preprocessor& preprocessor) {
  const std::span<const std::size_t> lengths = slots.of(rollout.lengths);
  const std::size_t count = std::reduce(lengths.begin(), lengths.end());
  const std::size_t width = rollout.observation(0, 0).size();
  observations.reshape(count, width);
  actions.reshape(count, rollout.action(0, 0).size());
  log_probabilities.resize(count);
  rewards.resize(count);
  endings.resize(count);
  starts.resize(count);
  seeds.resize(count);
  truncated.clear();

  std::size_t row = 0;
  final_observations.reshape(0, width);
  for (std::size_t slot = slots.offset; slot < slots.end(); ++slot) {
    for (std::size_t t = 0; t < rollout.lengths[slot]; ++t, ++row) {
      preprocessor.observation(rollout.observation(t, slot), observations.view().row(row));
      copy_row(rollout.action(t, slot), actions.view().row(row).data());
      log_probabilities[row] = rollout.log_probability(t, slot);
      rewards[row] = preprocessor.reward(rollout.reward(t, slot));
      starts[row] = rollout.starts(t, slot) ? 1 : 0;
      seeds[row] = rollout.seed(t, slot);
      const bool is_cut = t + 1 == rollout.lengths[slot] && rollout.ending(t, slot) == Ending::none;
      endings[row] = is_cut ? Ending::truncated : rollout.ending(t, slot);
      if (endings[row] != Ending::truncated) continue;
      truncated.push_back(row);
      const Matrix kept = final_observations.reshape(truncated.size(), width);
      preprocessor.observation(rollout.outcome(t, slot), kept.row(kept.rows - 1));
    }
  }
}

}  // namespace rltrain
