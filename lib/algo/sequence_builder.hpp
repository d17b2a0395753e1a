#pragma once

#include "algo/algorithm.hpp"
#include "algo/minibatch.hpp"

namespace rltrain {

/// Turns rollouts into samples. For a network with memory it also cuts them into sequences, and
/// runs the whole graph through them once to find the state that each starts from: acting has not
/// run the critic's memory.
class SequenceBuilder {
 public:
  SequenceBuilder(const LearnerContext& context, Range envs, std::size_t sequence_length);

  /// Before any update of the round, while the parameters are those that acted.
  void build(const Rollout& rollout, const Preprocessor& preprocessor);
  void persist(const Archive& archive) { persist_states(archive, carried_.view()); }

  Samples samples;

 private:
  void split_into_sequences(const Rollout& rollout);
  bool needs_final_state(Range sequence) const;
  void compute_states();

  Sync& sync_;
  Range envs_;  // Of the rollout's environments.
  std::size_t sequence_length_;
  std::unique_ptr<Network> network_;
  Minibatch batch_{samples};
  std::vector<Range> env_sequences_;  // The sequences of each.
  std::vector<std::size_t> selected_;
  MatrixBuffer carried_;  // Each environment's state after the last rollout.
  MatrixBuffer batch_states_, states_after_;
};

/// The samples from some of a worker's environments, and the current minibatch of them.
struct SampleSet {
  SampleSet(const LearnerContext& context, Range envs, std::size_t sequence_length)
      : builder(context, envs, sequence_length) {}

  const Samples& samples() const { return builder.samples; }

  SequenceBuilder builder;
  Minibatch batch{builder.samples};
};

}  // namespace rltrain
