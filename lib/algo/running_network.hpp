#pragma once

#include "algo/rule.hpp"

namespace rltrain {

/// An actor's network: one step of every slot at a time, with each slot's memory kept in between.
class RunningNetwork {
 public:
  RunningNetwork(const ActorContext& context, const Names& heads);

  /// In training it draws the decisions' dropout seeds, if the graph has any use for them.
  std::span<const ConstMatrix> forward(const ParameterView& parameters, const Decisions& decisions);
  void persist(const Archive& archive);

 private:
  std::unique_ptr<Network> network_;
  bool drops_;
  MatrixBuffer states_;
};

}  // namespace rltrain
