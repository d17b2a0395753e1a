#pragma once

#include "algo/twin_critics.hpp"

namespace rltrain {

class SacOptions final : public TwinCriticOptions {
 public:
  void declare_keys(Fields& fields) override;
  void validate(const std::string& path) const override;
  std::string_view defaults() const override;
  NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const override;
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override;
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  double temperature = 1;
  bool learn_temperature = true;
  std::optional<double> target_entropy;
};

}  // namespace rltrain
