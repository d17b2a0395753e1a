#pragma once

#include "algo/algorithm.hpp"
#include "algo/on_policy/minibatch.hpp"

namespace rltrain {

/// Turns rollouts into samples. For a network with memory it also cuts them into sequences, and
/// runs the whole graph through them once to find the state that each starts from: acting has not
/// run the critic's memory.
class SequenceBuilder {
 public:
  SequenceBuilder(const LearnerContext& context, Range envs, std::size_t sequence_length);

  /// Before any update of the round, while the parameters are those that acted.
  void take(const Rollout& rollout, const Preprocessor& preprocessor);
  void persist(const Archive& archive) { persist_states(archive, carried_.view()); }

  Samples samples;

 private:
  void cut(const Rollout& rollout);
  bool leaves_state(Range sequence) const;
  void run_through();

  Sync& sync_;
  Range envs_;  // Of the rollout's environments.
  std::size_t sequence_length_;
  std::unique_ptr<Network> network_;
  Minibatch batch_{samples};
  std::vector<Range> env_sequences_;  // The sequences of each.
  std::vector<std::size_t> chosen_;
  MatrixBuffer carried_;  // Each environment's state after the last rollout.
  MatrixBuffer batch_states_, states_after_;
};

}  // namespace rltrain
