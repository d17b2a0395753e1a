#include "net/network.hpp"

#include "base/error.hpp"

namespace rltrain {

Network::Network(const Graph& graph, const Spaces& spaces, std::unique_ptr<Engine> engine)
    : engine_(std::move(engine)), has_state_(graph.state_width > 0) {
  for (const Layer& layer : graph.layers) {
    if (layer.is_input()) encoders_.emplace_back(layer, spaces);
  }
  input_values_.resize(encoders_.size());
}

std::span<const ConstMatrix> Network::forward(const ParameterView& parameters,
                                              const NetworkInputs& inputs) {
  for (std::size_t i = 0; i < encoders_.size(); ++i) input_values_[i] = encoders_[i].encode(inputs);
  PackedSequence packed = inputs.packed;
  if (packed.steps.empty()) {
    only_step_ = {0, inputs.observations.rows};
    packed.steps = {&only_step_, 1};
  }
  if (has_state_) {
    check_equal(packed.starts.size(), inputs.observations.rows);
    check_equal(packed.states.rows, packed.steps.front().size);
  }
  return engine_->forward(parameters, input_values_, packed);
}

}  // namespace rltrain
