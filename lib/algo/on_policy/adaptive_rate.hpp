#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "algo/algorithm.hpp"

namespace rltrain {

/// Steers the learning rate by the KL divergence that a round's updates cause (Rudin et al., 2022).
/// The rate falls if the round's mean KL is above twice the target, and rises if it is below half.
class AdaptiveRate {
 public:
  AdaptiveRate(double target, const LearnerContext& context)
      : target_(target),
        sync_(context.sync),
        recorder_(context.recorder),
        scale_metric_(context.recorder.declare("lr_scale")) {}

  /// Takes a minibatch's KL, summed over its samples.
  void observe(double kl_sum, double samples) {
    totals_[0] += kl_sum;
    totals_[1] += samples;
  }

  void end_round() {
    recorder_.record(scale_metric_, sync_.lr_scale);
    sync_.sum(totals_);
    const auto [kl_sum, samples] = std::exchange(totals_, {});
    if (kl_sum > 2 * target_ * samples) sync_.lr_scale /= factor;
    if (kl_sum < target_ / 2 * samples) sync_.lr_scale *= factor;
    sync_.lr_scale = std::clamp(sync_.lr_scale, least_scale, greatest_scale);
  }

  void persist(const Archive& archive) { archive.scalar("lr_scale", sync_.lr_scale); }

 private:
  static constexpr double factor = 1.5, least_scale = 0.01, greatest_scale = 10;

  double target_;
  Sync& sync_;
  Recorder& recorder_;
  Recorder::Metric scale_metric_;
  std::array<double, 2> totals_{};
};

}  // namespace rltrain
