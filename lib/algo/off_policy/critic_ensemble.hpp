// What SAC and TD3 share: actions from -1 to 1, and two critics of which the lower is believed.
#pragma once

#include <array>

#include "algo/off_policy/off_policy.hpp"

namespace rltrain {

class TwinCriticOptions : public OffPolicyOptions {
 public:
  /// The critics come first, so layers that they share with the actor learn from them alone.
  enum Group : std::size_t { critic_group, actor_group };

  Capabilities capabilities() const override {
    return {.actions = Capabilities::Actions::bounded_reals,
            .target_networks = true,
            .squashes_actions = true};
  }

 protected:
  /// With the actor's `heads`, each as wide as the action, on one tower.
  NetworkRequest request_with(const Names& heads, const Spaces& spaces) const;
};

/// Between the environment's bounds and -1 to 1.
class ActionScale {
 public:
  explicit ActionScale(const Spaces& spaces);

  void to_bounds(Matrix actions) const;
  void to_unit(Matrix actions) const;

 private:
  std::vector<float> middles_, radii_;
};

class TwinCriticLearner : public OffPolicyLearner {
 public:
  TwinCriticLearner(const TwinCriticOptions& options, const LearnerContext& context);

 protected:
  /// Steps both critics towards  reward + discount × (the lower target value of `next_actions` -
  /// `entropy_weight` × `next_log_probabilities`).
  void fit_critics(Transitions& batch, ConstMatrix next_actions,
                   std::span<const float> next_log_probabilities = {}, float entropy_weight = 0);

  struct Judgement {
    double loss;  // Minus the mean, over the rows, of the lowest output.
    Matrix action_grads;
  };
  Judgement judge(Network& critics, ConstMatrix observations, ConstMatrix actions);

  Network& critics() { return *critics_; }

 private:
  ActionScale scale_;
  std::unique_ptr<Network> critics_, target_critics_;
  std::vector<float> targets_;
  std::array<std::vector<float>, 2> grads_;
  std::array<ConstMatrix, 2> grad_views_;
  MatrixBuffer action_grads_;
};

}  // namespace rltrain
