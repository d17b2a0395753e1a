#include "algo/parallel_network.hpp"

#include <algorithm>

namespace rltrain {
namespace {

/// A few microseconds of arithmetic, which is about what handing work to another core costs.
constexpr std::size_t multiply_adds_per_thread = 1 << 18;

NetworkInputs slice(NetworkInputs inputs, Range rows) {
  inputs.observations = inputs.observations.slice(rows);
  if (!inputs.seeds.empty()) inputs.seeds = rows.of(inputs.seeds);
  if (!inputs.packed.starts.empty()) inputs.packed.starts = rows.of(inputs.packed.starts);
  inputs.packed.states = inputs.packed.states.slice(rows);
  return inputs;
}

}  // namespace

ParallelNetwork::ParallelNetwork(const Architecture& architecture, const Names& heads,
                                 ThreadPool& threads)
    : threads_(threads), outputs_(heads.size()) {
  while (networks_.size() < threads.size()) networks_.push_back(architecture.make_network(heads));
  const Graph graph = architecture.graph().subgraph(heads);
  rows_per_thread_ = multiply_adds_per_thread / (graph.multiply_adds() + 1) + 1;
  for (const std::size_t output : graph.outputs)
    buffers_.emplace_back().reshape(0, graph.layers[output].width());
}

std::span<const ConstMatrix> ParallelNetwork::forward(const ParameterView& parameters,
                                                      const NetworkInputs& inputs, Matrix states) {
  const auto run = [&](Network& network, const NetworkInputs& shard_inputs, Matrix shard_states) {
    const auto outputs = network.forward(parameters, shard_inputs);
    if (shard_states.size() > 0) network.write_states(shard_states);
    return outputs;
  };
  const std::size_t rows = inputs.observations.rows;
  if (networks_.size() == 1 || rows < 2 * rows_per_thread_)
    return run(*networks_.front(), inputs, states);

  for (std::size_t i = 0; i < buffers_.size(); ++i)
    outputs_[i] = buffers_[i].reshape(rows, buffers_[i].view().columns);
  const std::size_t threads = std::min(rows / rows_per_thread_, networks_.size());
  threads_.run(threads, [&](std::size_t thread) {
    const Range shard = Range{0, rows}.part(thread, threads);
    const auto outputs = run(*networks_[thread], slice(inputs, shard), states.slice(shard));
    for (std::size_t i = 0; i < outputs.size(); ++i)
      std::ranges::copy(outputs[i].flat(), buffers_[i].view().slice(shard).data);
  });
  return outputs_;
}

}  // namespace rltrain
