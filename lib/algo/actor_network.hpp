#pragma once

#include "algo/algorithm.hpp"
#include "algo/parallel_network.hpp"

namespace rltrain {

/// Runs an actor's network one step at a time, and keeps each environment's recurrent state between
/// steps. In training it also draws each step's dropout seeds, if the graph has dropout.
class ActorNetwork {
 public:
  ActorNetwork(const ActorContext& context, const Names& heads);

  /// The rows of `envs` that the network must compute, valid until the next call.
  std::span<const std::size_t> needed_rows(const ActionBatch& batch, Range envs);
  /// The outputs have a row for each environment. An inactive environment's row is meaningless.
  std::span<const ConstMatrix> forward(const ParameterView& parameters, const ActionBatch& batch);
  /// Runs only the rows in `env_indices`, which must be ascending.
  std::span<const ConstMatrix> forward(const ParameterView& parameters, const ActionBatch& batch,
                                       std::span<const std::size_t> env_indices);
  /// The observations of the rows that were run last.
  ConstMatrix observations() const { return observations_; }
  /// The dropout seed of an episode's first step, given the environment's stream at that step.
  static std::uint64_t first_dropout_seed(Random random) { return random.bits(); }
  Matrix states() { return states_.view(); }
  void persist(const Archive& archive);

 private:
  std::span<const std::uint64_t> draw_seeds(const ActionBatch& batch);
  std::span<const ConstMatrix> run(const ParameterView& parameters, const NetworkInputs& inputs,
                                   Matrix states);

  bool is_training_;
  ParallelNetwork network_;
  /// For each environment, the upper 32 bits that all seeds of its episode share. Empty without
  /// dropout.
  std::vector<std::uint64_t> episode_seeds_;
  MatrixBuffer states_;
  ConstMatrix observations_;
  std::vector<std::size_t> rows_;
  std::vector<MatrixBuffer> spread_;  // For each head.
  std::vector<ConstMatrix> spread_views_;
  struct {
    MatrixBuffer observations, states;
    std::vector<std::uint8_t> starts;
    std::vector<std::uint64_t> seeds;
  } picked_;
};

}  // namespace rltrain
