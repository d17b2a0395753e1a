#pragma once

#include "algo/off_policy.hpp"

namespace rltrain {

class DqnOptions final : public OffPolicyOptions {
 public:
  DqnOptions();

  void declare_keys(Fields& fields) override;
  std::string_view defaults() const override;
  NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const override;
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override;
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  Names heads() const { return dueling ? Names{"advantage", "value"} : Names{"q"}; }

  Schedule epsilon{.from = 1, .to = 0.05, .share = 0.1};
  std::int64_t target_every = 2500;
  bool double_q = true;
  bool dueling = false;
  double huber = 1;
};

}  // namespace rltrain
