#include "algo/running_network.hpp"

namespace rltrain {

RunningNetwork::RunningNetwork(const ActorContext& context, const Names& heads)
    : network_(context.architecture.make_network(heads)),
      drops_(context.is_training && context.architecture.graph().has(Op::dropout)) {
  states_.reshape(context.slots, context.architecture.graph().state_width);
}

std::span<const ConstMatrix> RunningNetwork::forward(const ParameterView& parameters,
                                                     const Decisions& decisions) {
  const std::span<std::uint64_t> seeds = decisions.seeds.first(drops_ ? decisions.seeds.size() : 0);
  for (std::size_t row = 0; row < seeds.size(); ++row) seeds[row] = decisions.randoms[row].bits();
  const auto outputs = network_->forward(
      parameters, {.observations = decisions.observations,
                   .seeds = seeds,
                   .timeline = {.starts = decisions.starts, .states = states_.view()}});
  if (states_.view().size() > 0) network_->write_states(states_.view());
  return outputs;
}

void RunningNetwork::persist(const Archive& archive) { persist_states(archive, states_.view()); }

}  // namespace rltrain
