// What the rules that learn a policy and a state value from fresh rollouts have in common.
#pragma once

#include "algo/rule.hpp"

namespace rltrain {

class OnPolicyOptions : public RuleOptions {
 public:
  void declare_keys(Fields& fields) override;
  bool has_action_probabilities() const override { return true; }
  NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const final;
  void validate(const std::string& path) const override;
  Slots slots(std::size_t count) const final;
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
