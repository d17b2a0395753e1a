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

  void declare(Fields& fields);
  /// Returns new normalisers for these options. Only an observation's real parts are normalised.
  Normalizers normalizers(const Spaces& spaces) const;
  bool learns() const {
    return (normalize_observations || normalize_rewards) && !freeze_normalizers;
  }
  /// A reward before normalisation and clipping.
  double shaped(double reward) const { return (reward + reward_shift) * reward_scale; }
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

  void observation(std::span<const float> raw, std::span<float> result) const {
    const std::size_t scaled = scaling_.means.size();
    const float limit = scaling_.limit;
    for (std::size_t i = 0; i < scaled; ++i)
      result[i] = std::clamp((raw[i] - scaling_.means[i]) * scaling_.scales[i], -limit, limit);
    copy_row(raw.subspan(scaled), result.data() + scaled);
  }
  /// Returns `raw` if observations are not normalised, and otherwise a view of `scratch`.
  ConstMatrix observations(ConstMatrix raw, MatrixBuffer& scratch) const;
  float reward(double raw) const;
  const Scaling& scaling() const { return scaling_; }

 private:
  PreprocessOptions options_;
  Scaling scaling_;
  double reward_scale_ = 1;
};

}  // namespace rltrain
