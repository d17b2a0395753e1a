// Normalisation of observations, and shaping, normalisation and clipping of rewards.
#pragma once

#include <optional>

#include "base/matrix.hpp"
#include "config/fields.hpp"
#include "rl/running_mean_std.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

struct PreprocessOptions {
  bool normalize_observations = false;
  bool normalize_rewards = false;
  bool freeze_normalizers = false;
  double normalized_clip = 10;
  double reward_shift = 0;
  double reward_scale = 1;
  std::optional<double> reward_clip;
  /// Whether rewards are scaled, last, so that returns fit a categorical critic's support. The
  /// algorithm decides that.
  bool fits_support = false;

  void declare(Fields& fields);
  /// Returns new normalisers for these options. Only an observation's real parts are normalised.
  Normalizers normalizers(const Spaces& spaces) const;
  bool learns() const {
    return fits_support || ((normalize_observations || normalize_rewards) && !freeze_normalizers);
  }
  /// A reward before normalisation and clipping.
  double shaped(double reward) const { return (reward + reward_shift) * reward_scale; }
  double clipped(double reward) const {
    return reward_clip ? std::clamp(reward, -*reward_clip, *reward_clip) : reward;
  }
};

/// Applies a snapshot of the normalisers, so that acting and learning see the same numbers.
class Preprocessor {
 public:
  /// clip((x - mean) × scale) for each real. Empty if observations are not normalised.
  struct Scaling {
    std::vector<float> means, scales;
    float limit;
  };

  explicit Preprocessor(const PreprocessOptions& options)
      : options_(options), scaling_{{}, {}, static_cast<float>(options.normalized_clip)} {}

  void set_normalizers(const Normalizers& normalizers);

  /// `result` may be `raw`.
  void observations(ConstMatrix raw, Matrix result) const;
  void observation(std::span<const float> raw, std::span<float> result) const {
    observations({raw.data(), 1, raw.size()}, {result.data(), 1, raw.size()});
  }
  /// Returns `raw` if observations are not normalised, and otherwise a view of `scratch`.
  ConstMatrix observations(ConstMatrix raw, MatrixBuffer& scratch) const;
  float reward(double raw) const {
    double reward = options_.shaped(raw);
    if (options_.normalize_rewards) {
      reward =
          std::clamp(reward * reward_scale_, -options_.normalized_clip, options_.normalized_clip);
    }
    return static_cast<float>(options_.clipped(reward) * support_scale_);
  }
  /// The factor that fits returns into a categorical critic's support. Otherwise 1.
  double support_scale() const { return support_scale_; }
  const Scaling& scaling() const { return scaling_; }

 private:
  PreprocessOptions options_;
  Scaling scaling_;
  double reward_scale_ = 1, support_scale_ = 1;
};

}  // namespace rltrain
