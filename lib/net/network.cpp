#include "net/network.hpp"

#include "base/error.hpp"

namespace rltrain {

Network::Network(const Graph& graph, const Spaces& spaces, std::unique_ptr<Engine> engine,
                 std::unique_ptr<Network> recurrent_part)
    : engine_(std::move(engine)),
      recurrent_part_(std::move(recurrent_part)),
      state_width_(graph.state_width) {
  const RowLayout layout = spaces.row_layout();
  for (const Layer& layer : graph.layers) {
    if (layer.is_input()) encoders_.emplace_back(layer, spaces, layout);
  }
  input_values_.resize(encoders_.size());
  resident_.resize(encoders_.size());
}

std::span<const ConstMatrix> Network::forward(const ParameterView& parameters,
                                              const NetworkInputs& inputs) {
  Device* const device = engine_->device();
  for (std::size_t i = 0; i < encoders_.size(); ++i) {
    if (device != nullptr) resident_[i] = encoders_[i].resident(inputs.origin, *device);
    if (resident_[i] == nullptr) input_values_[i] = encoders_[i].encode(inputs);
  }
  PackedSequence packed = inputs.packed;
  if (packed.steps.empty()) {
    only_step_ = {0, inputs.observations.rows};
    packed.steps = {&only_step_, 1};
  }
  if (inputs.burn_in) {
    packed.states = states_after(*inputs.burn_in, parameters);
    packed.starts = no_starts(inputs.observations.rows);
  }
  if (state_width_ > 0) {
    check_equal(packed.starts.size(), inputs.observations.rows);
    check_equal(packed.states.rows, packed.steps.front().size);
  }
  return engine_->forward(parameters, input_values_, packed, {resident_, inputs.origin.selection},
                          inputs.is_training);
}

ConstMatrix Network::states_after(const BurnIn& burn_in, const ParameterView& parameters) {
  const Matrix states = initial_states_.reshape(burn_in.last_rows.size(), state_width_);
  std::ranges::fill(states.flat(), 0.0F);
  if (!recurrent_part_ || burn_in.steps.empty()) return states;

  const std::size_t rows = burn_in.observations.rows;
  recurrent_part_->forward(
      parameters, {.observations = burn_in.observations,
                   .packed = {burn_in.steps, no_starts(rows), states.slice(burn_in.steps[0])}});
  const Matrix reached = burn_in_states_.reshape(rows, state_width_);
  recurrent_part_->write_states(reached);
  for (std::size_t sequence = 0; sequence < states.rows; ++sequence) {
    if (const auto row = burn_in.last_rows[sequence])
      std::ranges::copy(reached.row(*row), states.row(sequence).begin());
  }
  return states;
}

std::span<const std::uint8_t> Network::no_starts(std::size_t rows) {
  no_starts_.resize(rows);
  return no_starts_;
}

}  // namespace rltrain
