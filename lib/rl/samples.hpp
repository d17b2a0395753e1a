#pragma once

#include <vector>

#include "device/device_cache.hpp"
#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// A rollout's steps, preprocessed and without gaps: environment after environment, each in time
/// order. An environment's last step counts as truncated unless its episode ended there, since both
/// cases bootstrap from the next observation.
struct Samples {
  MatrixBuffer observations;
  mutable DeviceCache observations_on_device;
  MatrixBuffer actions;
  std::vector<float> rewards;
  std::vector<DoneType> dones;
  /// The rollout's other columns, unchanged, and views of the three that every rollout has.
  Columns columns;
  std::span<const std::uint8_t> starts;
  std::span<const float> log_probabilities;
  std::span<const std::uint64_t> seeds;
  /// The truncated samples, in order, and the observation after each.
  std::vector<std::size_t> truncated;
  MatrixBuffer final_observations;

  /// For a recurrent network: the sequences of samples that it learns from, its state before each
  /// sequence, and its state before each final observation. For other networks these are empty, and
  /// each sample counts as one sequence.
  std::vector<Range> sequences;
  MatrixBuffer states;
  MatrixBuffer final_states;

  bool is_recurrent() const { return states.view().columns > 0; }
  std::size_t sequence_count() const { return is_recurrent() ? sequences.size() : size(); }
  std::size_t longest_sequence() const;
  /// Empty after a termination.
  std::span<const float> next_observation(std::size_t sample) const;
  void gather(const Rollout& rollout, Range envs, const Preprocessor& preprocessor);
  std::size_t size() const { return rewards.size(); }

 private:
  std::vector<std::size_t> rows_;  // Each sample's row in the rollout.
};

}  // namespace rltrain
