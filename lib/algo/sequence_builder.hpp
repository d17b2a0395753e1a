#pragma once

#include "algo/algorithm.hpp"
#include "algo/minibatch.hpp"

namespace rltrain {

/// Turns rollouts into samples. For a recurrent network it also splits them into sequences, and
/// runs all recurrent layers over them once to find each sequence's initial state. The actor's
/// states would not do, since the actor does not run the critic's layers.
class SequenceBuilder {
 public:
  /// Runs a network that has all recurrent layers on the batch, and returns that network.
  using Pass = FunctionRef<Network&(std::size_t thread, Minibatch& batch)>;

  SequenceBuilder(const LearnerContext& context, Range envs, std::size_t sequence_length);

  /// Before the round's first update, call this and then `run` or `find_states`.
  void build(const Rollout& rollout, const Preprocessor& preprocessor);
  /// Calls `pass` for blocks that cover all samples, on all threads. The same forward passes give
  /// each sequence's initial recurrent state.
  void run(Pass pass);
  /// Does nothing if the states are known.
  void find_states();
  void persist(const Archive& archive) { persist_states(archive, carried_states_.view()); }

  /// The samples that one pass takes at once.
  std::size_t block_rows() const { return block_rows_; }

  Samples samples;

 private:
  struct Workspace {
    Workspace(const LearnerContext& context, const Samples& samples);

    std::unique_ptr<Network> recurrent_layers;  // Null if there are none.
    Minibatch batch;
    MatrixBuffer states;
  };

  void split_into_sequences(const Rollout& rollout);
  bool needs_any_state(Range sequence) const;
  void run_sequences(Pass pass, bool skips_unneeded);
  void run_block(Pass pass, std::size_t thread, std::span<const std::size_t> sequences);

  Sync& sync_;
  ThreadPool& threads_;
  Range envs_;  // Which of the rollout's environments to use.
  std::size_t sequence_length_, block_rows_;
  PerThread<Workspace> workspaces_;
  bool lacks_states_ = false;
  std::vector<Range> env_sequences_;  // Each environment's range in `samples.sequences`.
  std::vector<std::size_t> selected_;
  MatrixBuffer carried_states_;  // Each environment's state after the last rollout.
  MatrixBuffer states_after_;    // Each sequence's.
};

}  // namespace rltrain
