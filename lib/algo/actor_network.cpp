#include "algo/actor_network.hpp"

namespace rltrain {

ActorNetwork::ActorNetwork(const ActorContext& context, const Names& heads)
    : is_training_(context.is_training),
      network_(context.architecture, heads, context.threads),
      spread_(heads.size()),
      spread_views_(heads.size()) {
  const Graph& graph = context.architecture.graph();
  if (context.is_training && graph.has_dropout()) episode_seeds_.resize(context.roles.count());
  states_.reshape(context.roles.count(), graph.state_width);
}

// Training skips the inactive environments. Evaluation computes them too, because a BLAS may round
// differently for another batch size, and an episode's score must not depend on the others.
std::span<const std::size_t> ActorNetwork::needed_rows(const ActionBatch& batch, Range envs) {
  rows_.clear();
  for (std::size_t row = envs.offset; row < envs.end(); ++row) {
    if (!is_training_ || batch.active[row] != 0) rows_.push_back(row);
  }
  return rows_;
}

std::span<const ConstMatrix> ActorNetwork::forward(const ParameterView& parameters,
                                                   const ActionBatch& batch) {
  const std::span<const std::size_t> rows = needed_rows(batch, {0, batch.actions.rows});
  const std::span<const ConstMatrix> outputs = forward(parameters, batch, rows);
  if (rows.size() == batch.actions.rows) return outputs;
  for (std::size_t head = 0; head < outputs.size(); ++head) {
    const Matrix all = spread_[head].reshape(batch.actions.rows, outputs[head].columns);
    for (std::size_t i = 0; i < rows.size(); ++i)
      copy_row(outputs[head].row(i), all.row(rows[i]).data());
    spread_views_[head] = all;
  }
  return spread_views_;
}

std::span<const ConstMatrix> ActorNetwork::forward(const ParameterView& parameters,
                                                   const ActionBatch& batch,
                                                   std::span<const std::size_t> env_indices) {
  const Matrix all_states = states_.view();
  if (env_indices.size() == batch.actions.rows &&
      (all_states.size() == 0 || std::ranges::all_of(batch.active, std::identity()))) {
    return run(parameters,
               {.observations = batch.observations,
                .seeds = draw_seeds(batch),
                .packed = {.starts = batch.starts, .states = all_states}},
               all_states);
  }
  const std::span<const std::uint64_t> seeds = draw_seeds(batch);
  picked_.starts.clear();
  picked_.seeds.clear();
  for (const std::size_t env_index : env_indices) {
    picked_.starts.push_back(batch.starts[env_index]);
    if (!seeds.empty()) picked_.seeds.push_back(seeds[env_index]);
  }
  const Matrix states = pick_rows(all_states, env_indices, picked_.states);
  const auto outputs =
      run(parameters,
          {.observations = pick_rows(batch.observations, env_indices, picked_.observations),
           .seeds = picked_.seeds,
           .packed = {.starts = picked_.starts, .states = states}},
          states);
  for (std::size_t i = 0; i < env_indices.size(); ++i) {
    if (batch.active[env_indices[i]] != 0)
      copy_row(states.row(i), all_states.row(env_indices[i]).data());
  }
  return outputs;
}

std::span<const std::uint64_t> ActorNetwork::draw_seeds(const ActionBatch& batch) {
  constexpr std::uint64_t lower_half = 0xffffffff;
  for (std::size_t env_index = 0; env_index < episode_seeds_.size(); ++env_index) {
    const std::uint64_t bits = batch.randoms[env_index].bits();
    if (batch.starts[env_index] != 0) episode_seeds_[env_index] = bits & ~lower_half;
    batch.seeds[env_index] = episode_seeds_[env_index] | (bits & lower_half);
  }
  return batch.seeds.first(episode_seeds_.size());
}

std::span<const ConstMatrix> ActorNetwork::run(const ParameterView& parameters,
                                               const NetworkInputs& inputs, Matrix states) {
  observations_ = inputs.observations;
  return network_.forward(parameters, inputs, states);
}

void ActorNetwork::persist(const Archive& archive) {
  persist_states(archive, states_.view());
  if (!episode_seeds_.empty()) archive.array("episode_seeds", episode_seeds_);
}

}  // namespace rltrain
