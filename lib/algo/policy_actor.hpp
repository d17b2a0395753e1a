#pragma once

#include "algo/actor_network.hpp"
#include "rl/policy.hpp"

namespace rltrain {

/// Samples from the distribution that the head "policy" and the parameter "log_std" define, or
/// takes its mode.
class PolicyActor final : public Actor {
 public:
  explicit PolicyActor(const ActorContext& context);

  void act(const ParameterView& parameters, const ActionBatch& batch) override;
  void persist(const Archive& archive) override { network_.persist(archive); }
  Matrix states() final { return network_.states(); }

 private:
  const ActorContext context_;
  ActorNetwork network_;
  Policy policy_;
  MatrixBuffer actions_;  // For the needed rows alone.
  Floats log_probabilities_;
  Range log_std_;
};

}  // namespace rltrain
