#pragma once

#include "algo/on_policy.hpp"

namespace rltrain {

class PpoOptions final : public OnPolicyOptions {
 public:
  PpoOptions();

  void declare_keys(Fields& fields) override;
  std::string_view defaults() const override;
  double largest_batch(double samples) const override {
    return std::min(samples, static_cast<double>(minibatch));
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  std::size_t epochs = 10;
  std::size_t minibatch = 64;
  Schedule clip{0.2};
  std::optional<Schedule> value_clip;
  std::optional<double> target_kl;
};

}  // namespace rltrain
