// The critics of an off-policy algorithm for continuous actions, which they see scaled to [-1, 1].
#pragma once

#include "algo/off_policy/off_policy.hpp"

namespace rltrain {

/// The parameter groups of `actor_and_critics`. The critics come first, so only their loss trains a
/// layer that they share with the actor.
enum ActorCriticGroup : std::size_t { critic_group, actor_group };

/// "q1" to "q`count`".
Names critic_heads(std::size_t count);

/// The layers that hold the values of those heads.
Names critic_values(std::size_t count, std::optional<std::size_t> bins);

/// A network with the `actor` heads on one tower, each as wide as the action, and a tower for each
/// of the `critics`.
NetworkRequest actor_and_critics(const Names& actor, const Names& critics, const Spaces& spaces,
                                 std::optional<std::size_t> bins = std::nullopt);

/// Any number of critics Q(observation, action), computed in one pass. What a method returns is
/// valid until the next call.
class CriticEnsemble {
 public:
  CriticEnsemble(const Architecture& architecture, const Names& heads,
                 std::optional<std::size_t> bins = std::nullopt);

  /// For each row, the prediction of the critic whose value is lowest.
  NextValues min_values(const ParameterView& parameters, const NetworkInputs& inputs);

  /// The mean of |Q| over the rows and the critics.
  double mean_magnitude(const ParameterView& parameters, const NetworkInputs& inputs);

  /// Writes the parameter gradient of the sum of each critic's CriticLoss.
  ValueFit fit(const ParameterView& parameters, const NetworkInputs& inputs,
               const TdTargets& targets, std::span<const float> weights, FlatBuffer& gradient,
               std::optional<double> huber = std::nullopt);

  struct ActionGradient {
    double loss;
    Matrix grads;
  };
  /// How the critics' values of an action are combined.
  enum class Reduction { lowest, mean };
  /// The actor's loss, -mean Q(s, a), and its gradient with respect to the actions.
  ActionGradient q_action_gradient(const ParameterView& parameters, const NetworkInputs& inputs,
                                   Reduction reduction);

 private:
  /// They output the heads, the heads' values, and the values followed by any logits.
  std::shared_ptr<Network> heads_, values_, values_and_logits_;
  std::vector<CriticLoss> losses_;
  std::vector<float> min_values_;
  MatrixBuffer min_logits_, value_grads_, action_grads_;
  std::vector<ConstMatrix> grads_, fitted_;  // For each critic.
};

}  // namespace rltrain
