#include "algo/sequence_builder.hpp"

#include <algorithm>
#include <utility>

namespace rltrain {
namespace {

constexpr std::size_t largest_block = 256;
/// With fewer, a recurrent layer's product at each step is bound by loading its weights.
constexpr std::size_t fewest_sequences = 12;

}  // namespace

SequenceBuilder::Workspace::Workspace(const LearnerContext& context, const Samples& samples)
    : batch(samples) {
  const Names layers = context.architecture.graph().recurrent_layers();
  if (!layers.empty()) recurrent_layers = context.architecture.make_network(layers);
}

SequenceBuilder::SequenceBuilder(const LearnerContext& context, Range envs,
                                 std::size_t sequence_length)
    : sync_(context.sync),
      threads_(context.threads),
      envs_(envs),
      sequence_length_(sequence_length),
      block_rows_(std::min(context.architecture.chunk(), largest_block)),
      workspaces_(threads_, context, samples) {
  carried_states_.reshape(envs.size, context.architecture.graph().state_width);
}

void SequenceBuilder::build(const Rollout& rollout, const Preprocessor& preprocessor) {
  samples.gather(rollout, envs_, preprocessor);
  const std::size_t width = carried_states_.view().columns;
  if (width == 0) return;
  split_into_sequences(rollout);
  samples.states.reshape(samples.sequences.size(), width);
  samples.final_states.reshape(samples.truncated.size(), width);
  std::ranges::fill(states_after_.reshape(samples.sequences.size(), width).flat(), 0.0F);
  lacks_states_ = true;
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

void SequenceBuilder::run(Pass pass) {
  if (samples.is_recurrent()) return run_sequences(pass, false);
  threads_.for_each_block(samples.size(), block_rows_, [&](std::size_t thread, Range rows) {
    workspaces_[thread].batch.select(rows);
    pass(thread, workspaces_[thread].batch);
  });
}

void SequenceBuilder::find_states() {
  if (!lacks_states_) return;
  const auto pass = [this](std::size_t thread, Minibatch& batch) -> Network& {
    Network& network = *workspaces_[thread].recurrent_layers;
    network.forward(sync_.parameters(), batch.inputs());
    return network;
  };
  run_sequences(pass, true);
}

/// Whether a later step, or a final observation, needs a recurrent state from this sequence.
bool SequenceBuilder::needs_any_state(Range sequence) const {
  const std::span<const DoneType> dones = sequence.of(samples.dones);
  return dones.back() == DoneType::none || std::ranges::count(dones, DoneType::truncated) > 0;
}

// Each sequence starts from the state after the one before it. So the first sequences of all
// environments run together, then all the second ones, and so on.
void SequenceBuilder::run_sequences(Pass pass, bool skips_unneeded) {
  check(std::exchange(lacks_states_, false), "one pass after each build");
  const Matrix carried = carried_states_.view(), after = states_after_.view();
  const std::size_t block = std::max(2 * largest_block / sequence_length_, fewest_sequences);
  for (std::size_t depth = 0, visited = 0; visited < samples.sequences.size(); ++depth) {
    selected_.clear();
    for (std::size_t env_index = 0; env_index < env_sequences_.size(); ++env_index) {
      if (depth >= env_sequences_[env_index].size) continue;
      const std::size_t index = env_sequences_[env_index].offset + depth;
      copy_row(depth == 0 ? carried.row(env_index) : after.row(index - 1),
               samples.states.view().row(index).data());
      if (!skips_unneeded || needs_any_state(samples.sequences[index])) selected_.push_back(index);
      ++visited;
    }
    threads_.for_each_block(selected_.size(), block, [&](std::size_t thread, Range part) {
      run_block(pass, thread, part.of(selected_));
    });
  }
  for (std::size_t env_index = 0; env_index < env_sequences_.size(); ++env_index) {
    if (const Range sequences = env_sequences_[env_index]; sequences.size > 0)
      copy_row(after.row(sequences.end() - 1), carried.row(env_index).data());
  }
}

void SequenceBuilder::run_block(Pass pass, std::size_t thread,
                                std::span<const std::size_t> sequences) {
  Minibatch& batch = workspaces_[thread].batch;
  batch.select(sequences);
  const Matrix states =
      workspaces_[thread].states.reshape(batch.size(), carried_states_.view().columns);
  pass(thread, batch).write_states(states);
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    const std::size_t index = batch.sequence_at(i);
    const Range sequence = samples.sequences[index];
    const auto state_after = [&](std::size_t sample) {
      return states.row(batch.inputs().packed.steps[sample - sequence.offset].offset + i);
    };
    copy_row(state_after(sequence.end() - 1), states_after_.view().row(index).data());
    const std::vector<std::size_t>& truncated = samples.truncated;
    for (auto cut = std::ranges::lower_bound(truncated, sequence.offset);
         cut != truncated.end() && *cut < sequence.end(); ++cut) {
      const auto row = static_cast<std::size_t>(cut - truncated.begin());
      copy_row(state_after(*cut), samples.final_states.view().row(row).data());
    }
  }
}

}  // namespace rltrain
