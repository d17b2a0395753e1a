#pragma once

#include "algo/twin_critics.hpp"

namespace rltrain {

class Td3Options final : public TwinCriticOptions {
 public:
  void declare_keys(Fields& fields) override;
  std::string_view defaults() const override;
  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    return request_with({"policy"}, spaces);
  }
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override;
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  std::int64_t delay = 2;
  Schedule noise{0.1};
  double noise_correlation = 0;
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
};

}  // namespace rltrain
