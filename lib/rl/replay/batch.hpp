#pragma once

#include <optional>
#include <vector>

#include "rl/preprocessor.hpp"

namespace rltrain {

/// An entry of a replay buffer: a position in one environment's ring.
struct ReplayIndex {
  std::size_t env_index;
  std::size_t position;

  bool operator==(const ReplayIndex&) const = default;
};

/// The burn-in observations that precede some sequences, laid out as in a network's BurnIn.
struct BurnInRows {
  MatrixBuffer observations;
  std::vector<Range> steps;
  std::vector<std::optional<std::size_t>> last_rows;
};

/// Sequences that one thread learns from at once. Their rows are ordered as in a PackedSequence.
struct SequenceChunk {
  Range rows;                // Rows of the batch.
  std::vector<Range> steps;  // Counted from the first of `rows`.
  /// The next observations form sequences too, which start later.
  BurnInRows burn_in, next_burn_in;
  /// For each row, the row that holds its next value, counted from the first of `rows`. Near an
  /// episode's end several rows share a next observation, and only the first such row reaches it
  /// with the right recurrent state.
  std::vector<std::size_t> next_rows;
};

/// Preprocessed transitions, with one row or element each. The TD target of a transition is
///     reward + discount × the value of its next observation,
/// or the reward alone if it terminated.
struct ReplayBatch {
  std::vector<ReplayIndex> indices;
  /// Importance weights, which scale each transition's value loss. Empty if all are 1.
  std::vector<float> weights;
  MatrixBuffer observations, actions, next_observations;
  std::vector<float> rewards;    // Discounted sums over the transition's n steps.
  std::vector<float> discounts;  // γⁿ.
  std::vector<std::uint8_t> terminated;
  /// For each row, the distance in entries to its next observation. After a termination, unless the
  /// buffer keeps terminal observations, it points to the episode's last step and is meaningless.
  std::vector<std::size_t> next_offsets;

  /// Only for a recurrent network; otherwise 0 and empty.
  std::size_t sequences = 0;
  std::vector<SequenceChunk> chunks;

  std::size_t size() const { return indices.size(); }
};

struct SampleSpec {
  std::size_t count;
  std::size_t n_step;  // The most steps that one transition spans.
  double gamma;
  const Preprocessor& preprocessor;
  Progress progress{};
  std::size_t chunk = SIZE_MAX;  // The most sequences in a SequenceChunk.
};

}  // namespace rltrain
