#pragma once

#include "algo/algorithm.hpp"
#include "algo/minibatch.hpp"

namespace rltrain {

/// Turns rollouts into samples. For a recurrent network it also splits them into sequences, and
/// runs all recurrent layers over them once to find each sequence's initial state. The actor's
/// states would not do, since the actor does not run the critic's layers.
class SequenceBuilder {
 public:
  SequenceBuilder(const LearnerContext& context, Range envs, std::size_t sequence_length);

  /// Must be called before the round's first update.
  void build(const Rollout& rollout, const Preprocessor& preprocessor);
  void persist(const Archive& archive) { persist_states(archive, carried_states_.view()); }

  Samples samples;

 private:
  void split_into_sequences(const Rollout& rollout);
  bool needs_final_state(Range sequence) const;
  void compute_states();

  Sync& sync_;
  Range envs_;  // Which of the rollout's environments to use.
  std::size_t sequence_length_;
  std::unique_ptr<Network> network_;
  Minibatch batch_{samples};
  std::vector<Range> env_sequences_;  // Each environment's range in `samples.sequences`.
  std::vector<std::size_t> selected_;
  MatrixBuffer carried_states_;  // Each environment's state after the last rollout.
  MatrixBuffer batch_states_, states_after_;
};

}  // namespace rltrain
