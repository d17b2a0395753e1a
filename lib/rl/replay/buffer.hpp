#pragma once

#include "base/archive.hpp"
#include "rl/replay/batch.hpp"
#include "rl/replay/observation_codec.hpp"
#include "rl/rollout.hpp"

namespace rltrain {

/// One worker's latest steps, as the environments gave them. Each environment has a ring of entries
/// in order of time, so a step's next observation is the following entry, and is stored only once.
class ReplayBuffer {
 public:
  /// `capacity` counts observations over all environments. Memory is touched only as it fills.
  ReplayBuffer(const Spaces& spaces, std::size_t num_envs, std::size_t capacity);

  /// `is_stacked` means that each frame stack gains just one new frame a step.
  static std::size_t bytes_per_step(const Spaces& spaces, bool is_stacked);

  /// From now on, the observation after a termination gets an entry too.
  void keep_terminal_observations() { keeps_terminals_ = true; }

  /// Both return the entries written, possibly with duplicates, valid until the next call.
  std::span<const ReplayIndex> add(const Rollout& rollout);
  std::span<const ReplayIndex> add(std::size_t env_index, const Transition& step);

  std::size_t num_envs() const { return rings_.size(); }
  /// In entries, over all rings.
  std::size_t capacity() const { return capacity_ * num_envs(); }
  /// The number of entries in the fullest ring.
  std::size_t longest_ring() const;
  /// Whether the entry exists and has an action. The last observation of an episode has none.
  bool is_transition(ReplayIndex index) const {
    const Ring& ring = rings_[index.env_index];
    return index.position < ring.size &&
           type_of(entry(ring, index.position)) != TransitionType::none;
  }

  /// Numbers the entries from 0, in about the order in which they are first written.
  std::size_t slot_of(ReplayIndex index) const {
    return index.position * num_envs() + index.env_index;
  }
  ReplayIndex index_of(std::size_t slot) const { return {slot % num_envs(), slot / num_envs()}; }
  ReplayIndex later(ReplayIndex index, std::size_t steps) const {
    return {index.env_index, (index.position + steps) % capacity_};
  }
  /// The step that led to this entry's observation. None if the observation starts an episode, or
  /// if the step has been overwritten.
  std::optional<ReplayIndex> previous(ReplayIndex index) const;

  /// The entry's observation, as the environment gave it. It is valid until the next call.
  std::span<const float> observation(ReplayIndex index) const {
    return codec_.decode(code_.of(entry(rings_[index.env_index], index.position)), decoded_);
  }
  float reward(ReplayIndex index) const {
    return entry(rings_[index.env_index], index.position)[width_ - 2];
  }
  bool terminates(ReplayIndex index) const {
    return type_of(entry(rings_[index.env_index], index.position)) == TransitionType::termination;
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
  void append(std::size_t env_index, const Transition& step);
  void push(std::size_t env_index, std::span<const float> observation);

  ObservationCodec codec_;
  Range code_, action_;
  std::size_t info_width_;  // The last columns of a code.
  std::size_t width_;
  std::size_t capacity_;  // The entries in one ring.
  bool keeps_terminals_ = false;
  std::vector<Ring> rings_;
  std::vector<ReplayIndex> written_;
  mutable std::vector<float> decoded_;
};

}  // namespace rltrain
