#pragma once

#include "algo/minibatch.hpp"
#include "algo/rule.hpp"

namespace rltrain {

/// Turns rollouts into samples. For a network with memory it also cuts them into sequences, and
/// runs the whole graph through them once to find the state that each starts from: acting has not
/// run the critic's memory.
class Recollection {
 public:
  Recollection(const LearnerContext& context, Range slots, std::size_t sequence_length);

  /// Before any update of the round, while the parameters are those that acted.
  void take(const Rollout& rollout, const Preprocessor& preprocessor);
  void persist(const Archive& archive) { persist_states(archive, carried_.view()); }

  Samples samples;

 private:
  void cut(const Rollout& rollout);
  bool leaves_state(Range sequence) const;
  void run_through();

  Sync& sync_;
  Range taken_;  // Of the rollout's slots.
  std::size_t sequence_length_;
  std::unique_ptr<Network> network_;
  Minibatch batch_{samples};
  std::vector<Range> slots_;  // The sequences of each.
  std::vector<std::size_t> chosen_;
  MatrixBuffer carried_;  // Each slot's state after the last rollout.
  MatrixBuffer batch_states_, states_after_;
};

}  // namespace rltrain
