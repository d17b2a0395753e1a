#include "algo/sequence_builder.hpp"

#include <algorithm>

namespace rltrain {

SequenceBuilder::SequenceBuilder(const LearnerContext& context, Range envs,
                                 std::size_t sequence_length)
    : sync_(context.sync), envs_(envs), sequence_length_(sequence_length) {
  const Graph& graph = context.architecture.graph();
  const Names recurrent_layers = graph.recurrent_layers();
  if (!recurrent_layers.empty()) network_ = context.architecture.make_network(recurrent_layers);
  carried_states_.reshape(envs.size, graph.state_width);
}

void SequenceBuilder::build(const Rollout& rollout, const Preprocessor& preprocessor) {
  samples.gather(rollout, envs_, preprocessor);
  if (!network_) return;
  split_into_sequences(rollout);
  compute_states();
  pick_rows(states_after_.view(), samples.truncated, samples.final_states);
  for (std::size_t env_index = 0; env_index < env_sequences_.size(); ++env_index) {
    if (env_sequences_[env_index].size == 0) continue;
    const Range last = env_sequences_[env_index].of(samples.sequences).back();
    std::ranges::copy(states_after_.view().row(last.end() - 1),
                      carried_states_.view().row(env_index).begin());
  }
}

void SequenceBuilder::split_into_sequences(const Rollout& rollout) {
  samples.sequences.clear();
  env_sequences_.clear();
  std::size_t first = 0;
  for (const std::size_t length : envs_.of(rollout.lengths)) {
    const std::size_t before = samples.sequences.size();
    for (std::size_t t = 0; t < length; t += sequence_length_)
      samples.sequences.push_back({first + t, std::min(sequence_length_, length - t)});
    env_sequences_.push_back({before, samples.sequences.size() - before});
    first += length;
  }
}

/// Whether a later step, or a final observation, needs a recurrent state from this sequence.
bool SequenceBuilder::needs_final_state(Range sequence) const {
  const std::span<const DoneType> dones = sequence.of(samples.dones);
  return dones.back() == DoneType::none || std::ranges::count(dones, DoneType::truncated) > 0;
}

// Each sequence starts from the state after the one before it. So the first sequences of all
// environments run as one batch, then all the second ones, and so on.
void SequenceBuilder::compute_states() {
  const std::size_t width = carried_states_.view().columns;
  const Matrix before = samples.states.reshape(samples.sequences.size(), width);
  const Matrix after = states_after_.reshape(samples.size(), width);
  std::ranges::fill(after.flat(), 0.0F);
  for (std::size_t depth = 0, visited = 0; visited < samples.sequences.size(); ++depth) {
    selected_.clear();
    for (std::size_t env_index = 0; env_index < env_sequences_.size(); ++env_index) {
      if (depth >= env_sequences_[env_index].size) continue;
      const std::size_t index = env_sequences_[env_index].offset + depth;
      std::ranges::copy(depth == 0 ? carried_states_.view().row(env_index)
                                   : after.row(samples.sequences[index].offset - 1),
                        before.row(index).begin());
      if (needs_final_state(samples.sequences[index])) selected_.push_back(index);
      ++visited;
    }
    if (selected_.empty()) continue;
    batch_.select(selected_);
    network_->forward(sync_.parameters(), batch_.inputs());
    network_->write_states(batch_states_.reshape(batch_.size(), width));
    for (std::size_t row = 0; row < batch_.size(); ++row)
      std::ranges::copy(batch_states_.view().row(row), after.row(batch_.sample_at(row)).begin());
  }
}

}  // namespace rltrain
