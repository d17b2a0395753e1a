#include "algo/actor_network.hpp"

namespace rltrain {

ActorNetwork::ActorNetwork(const ActorContext& context, const Names& heads)
    : network_(context.architecture, heads, context.threads) {
  const Graph& graph = context.architecture.graph();
  if (context.is_training && graph.has_dropout()) episode_seeds_.resize(context.roles.count());
  states_.reshape(context.roles.count(), graph.state_width);
}

std::span<const ConstMatrix> ActorNetwork::forward(const ParameterView& parameters,
                                                   const ActionBatch& batch) {
  return run(parameters,
             {.observations = batch.observations,
              .seeds = draw_seeds(batch),
              .packed = {.starts = batch.starts, .states = states_.view()}},
             states_.view());
}

std::span<const ConstMatrix> ActorNetwork::forward(const ParameterView& parameters,
                                                   const ActionBatch& batch,
                                                   std::span<const std::size_t> env_indices) {
  if (env_indices.size() == batch.actions.rows) return forward(parameters, batch);
  const std::span<const std::uint64_t> seeds = draw_seeds(batch);
  picked_.starts.clear();
  picked_.seeds.clear();
  for (const std::size_t env_index : env_indices) {
    picked_.starts.push_back(batch.starts[env_index]);
    if (!seeds.empty()) picked_.seeds.push_back(seeds[env_index]);
  }
  const Matrix states = pick_rows(states_.view(), env_indices, picked_.states);
  const auto outputs =
      run(parameters,
          {.observations = pick_rows(batch.observations, env_indices, picked_.observations),
           .seeds = picked_.seeds,
           .packed = {.starts = picked_.starts, .states = states}},
          states);
  for (std::size_t i = 0; i < env_indices.size(); ++i)
    copy_row(states.row(i), states_.view().row(env_indices[i]).data());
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
