#pragma once

#include "algo/algorithm.hpp"

namespace rltrain {

/// An actor's network: one step at a time, with each environment's memory kept in between. In
/// training it draws the decisions' dropout seeds, if the graph has any use for them.
class ActorNetwork {
 public:
  ActorNetwork(const ActorContext& context, const Names& heads);

  std::span<const ConstMatrix> forward(const ParameterView& parameters, const ActionBatch& batch);
  /// For only some env_indices, in rising order. The others' memories stay as they are.
  std::span<const ConstMatrix> forward(const ParameterView& parameters, const ActionBatch& batch,
                                       std::span<const std::size_t> env_indices);
  /// Of the latest outputs' rows.
  ConstMatrix observations() const { return observations_; }
  void persist(const Archive& archive);

 private:
  std::span<const std::uint64_t> draw_seeds(const ActionBatch& batch);
  std::span<const ConstMatrix> run(const ParameterView& parameters, const NetworkInputs& inputs,
                                   Matrix states);

  std::unique_ptr<Network> network_;
  /// For each environment, what all the seeds of its episode share. Empty without dropout.
  std::vector<std::uint64_t> episode_seeds_;
  MatrixBuffer states_;
  ConstMatrix observations_;
  struct {
    MatrixBuffer observations, states;
    std::vector<std::uint8_t> starts;
    std::vector<std::uint64_t> seeds;
  } picked_;
};

}  // namespace rltrain
