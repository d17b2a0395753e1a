#include "algo/running_network.hpp"

namespace rltrain {

RunningNetwork::RunningNetwork(const ActorContext& context, const Names& heads)
    : network_(context.architecture.make_network(heads)) {
  const Graph& graph = context.architecture.graph();
  if (context.is_training && graph.has(Op::dropout)) episode_seeds_.resize(context.slots.count());
  states_.reshape(context.slots.count(), graph.state_width);
}

std::span<const ConstMatrix> RunningNetwork::forward(const ParameterView& parameters,
                                                     const Decisions& decisions) {
  return run(parameters,
             {.observations = decisions.observations,
              .seeds = draw_seeds(decisions),
              .timeline = {.starts = decisions.starts, .states = states_.view()}},
             states_.view());
}

std::span<const ConstMatrix> RunningNetwork::forward(const ParameterView& parameters,
                                                     const Decisions& decisions,
                                                     std::span<const std::size_t> slots) {
  if (slots.size() == decisions.actions.rows) return forward(parameters, decisions);
  const std::span<const std::uint64_t> seeds = draw_seeds(decisions);
  picked_.starts.clear();
  picked_.seeds.clear();
  for (const std::size_t slot : slots) {
    picked_.starts.push_back(decisions.starts[slot]);
    if (!seeds.empty()) picked_.seeds.push_back(seeds[slot]);
  }
  const Matrix states = pick_rows(states_.view(), slots, picked_.states);
  const auto outputs =
      run(parameters,
          {.observations = pick_rows(decisions.observations, slots, picked_.observations),
           .seeds = picked_.seeds,
           .timeline = {.starts = picked_.starts, .states = states}},
          states);
  for (std::size_t i = 0; i < slots.size(); ++i)
    copy_row(states.row(i), states_.view().row(slots[i]).data());
  return outputs;
}

std::span<const std::uint64_t> RunningNetwork::draw_seeds(const Decisions& decisions) {
  constexpr std::uint64_t lower_half = 0xffffffff;
  for (std::size_t slot = 0; slot < episode_seeds_.size(); ++slot) {
    const std::uint64_t bits = decisions.randoms[slot].bits();
    if (decisions.starts[slot] != 0) episode_seeds_[slot] = bits & ~lower_half;
    decisions.seeds[slot] = episode_seeds_[slot] | (bits & lower_half);
  }
  return decisions.seeds.first(episode_seeds_.size());
}

std::span<const ConstMatrix> RunningNetwork::run(const ParameterView& parameters,
                                                 const NetworkInputs& inputs, Matrix states) {
  observations_ = inputs.observations;
  const auto outputs = network_->forward(parameters, inputs);
  if (states.size() > 0) network_->write_states(states);
  return outputs;
}

void RunningNetwork::persist(const Archive& archive) {
  persist_states(archive, states_.view());
  if (!episode_seeds_.empty()) archive.array("episode_seeds", episode_seeds_);
}

}  // namespace rltrain
