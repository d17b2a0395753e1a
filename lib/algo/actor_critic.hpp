#pragma once

#include "algo/on_policy.hpp"

namespace rltrain {

class ActorCriticOptions final : public OnPolicyOptions {
 public:
  std::string_view defaults() const override;
  double largest_batch(double samples) const override { return samples; }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;
};

}  // namespace rltrain
