// What the algorithms that learn a policy and a state value from fresh rollouts have in common.
#pragma once

#include "algo/algorithm.hpp"

namespace rltrain {

class OnPolicyOptions : public AlgorithmOptions {
 public:
  void declare_keys(Fields& fields) override;
  Capabilities capabilities() const override {
    return {.memory = true, .action_probabilities = true};
  }
  NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const final;
  void validate(const std::string& path) const override;
  EnvRoles env_roles(std::size_t count) const final;
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const final;

  double lambda = 1;
  Schedule entropy{0};
  double value_weight = 0.5;
  bool normalize_advantages = false;
  double initial_std = 1;
  std::size_t sequence = 16;
  Schedule rl_weight{1}, teacher_weight{0}, student_weight{0};
};

/// Where the policy's log standard deviations lie. Empty if all actions are discrete.
Range log_std_range(const Architecture& architecture);

}  // namespace rltrain
