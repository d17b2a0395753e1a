// The options shared by the on-policy actor-critic algorithms.
#pragma once

#include "algo/imitation.hpp"

namespace rltrain {

class OnPolicyOptions : public AlgorithmOptions {
 public:
  void declare_keys(Fields& fields) override;
  void validate(const std::string& path) const override;
  Capabilities capabilities() const override {
    return {.memory = true, .auxiliary_losses = true, .action_probabilities = true};
  }
  std::optional<ValueReadout> value_readout() const override { return lowest_of({"value"}, false); }
  NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const final;
  std::size_t sequence_length(const Graph& graph) const final {
    return graph.state_width > 0 ? std::min(sequence, expected_rollout_length()) : 1;
  }
  bool imitates_teacher() const final { return imitation_.is_on(); }
  EnvRoles env_roles(std::size_t count) const final;
  void check_weights(const GeneratedImitation& generated, const std::string& path) const final {
    imitation_.check_weights(generated, path);
  }
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const final;
  ExtraLosses make_extra_losses(const LearnerContext& context) const;

  double lambda = 1;
  std::optional<bool> vtrace;
  Schedule entropy{0};
  double value_weight = 0.5;
  bool normalize_advantages = false;
  double initial_std = 1;
  std::size_t sequence = 16;
  Schedule rl_weight{1};

 private:
  ImitationOptions imitation_;
};

}  // namespace rltrain
