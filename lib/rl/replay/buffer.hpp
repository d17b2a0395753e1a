#pragma once

#include "base/archive.hpp"
#include "rl/preprocessor.hpp"
#include "rl/replay/observation_codec.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// An entry of a replay buffer: a position in one environment's ring.
struct ReplayIndex {
  std::size_t env_index;
  std::size_t position;
};

/// Preprocessed transitions, with one row or element each. The TD target of a transition is
///     reward + discount × the value of its next observation.
struct ReplayBatch {
  std::vector<ReplayIndex> indices;
  /// Importance weights, which scale each transition's value loss. Empty if all are 1.
  std::vector<float> weights;
  MatrixBuffer observations, actions, next_observations;
  std::vector<float> rewards, discounts;
};

struct SampleSpec {
  std::size_t count;
  std::size_t n_step;  // The most steps that one transition spans.
  double gamma;
  const Preprocessor& preprocessor;
};

/// One worker's latest steps, as the environments gave them. Each environment has a ring of entries
/// in order of time, so a step's next observation is the following entry, and is stored only once.
class ReplayBuffer {
 public:
  /// `capacity` counts observations over all environments. Memory is touched only as it fills.
  ReplayBuffer(const Spaces& spaces, std::size_t num_envs, std::size_t capacity);

  /// `is_stacked` says that each stack of frames moves on by one frame a step.
  static std::size_t bytes_per_step(const Spaces& spaces, bool is_stacked);

  /// Returns the entries that it wrote, some of them twice. They are valid until the next call.
  std::span<const ReplayIndex> add(const Rollout& rollout);

  std::size_t num_envs() const { return rings_.size(); }
  /// The number of entries in the fullest ring.
  std::size_t longest_ring() const;
  /// Whether the entry exists and has an action. The last observation of an episode has none.
  bool is_transition(ReplayIndex index) const {
    const Ring& ring = rings_[index.env_index];
    return index.position < ring.size &&
           type_of(entry(ring, index.position)) != TransitionType::none;
  }

  /// Fills in the transitions that start at `batch.indices`, which must all pass `is_transition`.
  void gather(const SampleSpec& spec, ReplayBatch& batch) const;

  void persist(const Archive& archive);

 private:
  /// What followed an entry's observation: no action, a step, or a step that terminated.
  enum class TransitionType { none, step, termination };

  /// An entry is an observation's code, an action, a reward and a TransitionType, all as floats.
  struct Ring {
    std::vector<float> cells;
    std::size_t size = 0;
    std::size_t latest = 0;
  };

  std::span<const float> entry(const Ring& ring, std::size_t position) const {
    return {&ring.cells[position * width_], width_};
  }
  static TransitionType type_of(std::span<const float> entry) {
    return static_cast<TransitionType>(static_cast<int>(entry.back()));
  }
  std::size_t after(std::size_t position) const {
    return position + 1 == capacity_ ? 0 : position + 1;
  }
  void push(std::size_t env_index, std::span<const float> observation);
  /// Lays out the entries, of which there must be none yet.
  void use_codec(ObservationCodec codec);

  Spaces spaces_;
  ObservationCodec codec_;
  Range code_, action_;
  std::size_t width_ = 0;
  std::size_t capacity_;  // Of one ring.
  std::vector<Ring> rings_;
  std::vector<ReplayIndex> written_;
  mutable std::vector<float> decoded_;
};

}  // namespace rltrain
