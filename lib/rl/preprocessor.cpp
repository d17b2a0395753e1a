#include "rl/preprocessor.hpp"

#include <algorithm>
#include <cmath>

#include "rl/return_distributions.hpp"
#include "simd/kernels.hpp"

namespace rltrain {
namespace {

/// Where the largest return so far lies in the support. The rest is room for a better policy, and
/// for SAC's entropy bonus.
constexpr double largest_scaled_return = 0.8 * support_limit;

double inverse_std(double variance) { return 1 / std::sqrt(variance + 1e-8); }

}  // namespace

void PreprocessOptions::declare(Fields& fields) {
  fields.add("normalize_observations", normalize_observations,
             "Standardise observations by their running mean and standard deviation");
  fields.add("normalize_rewards", normalize_rewards,
             "Divide rewards by the running standard deviation of the discounted return");
  fields.add("freeze_normalizers", freeze_normalizers,
             "Never update the observation and reward normalisers");
  fields.add("normalized_clip", normalized_clip, "Limit on a normalised observation or reward")
      .above(0);
  fields.add("reward_shift", reward_shift, "Added to each reward, first");
  fields.add("reward_scale", reward_scale, "Multiplies each reward, after the shift");
  fields.add("reward_clip", reward_clip, "Clip each reward to this magnitude, last").above(0);
}

Normalizers PreprocessOptions::normalizers(const Spaces& spaces) const {
  return {RunningMeanStd(normalize_observations ? spaces.row_layout().reals : 0),
          RunningMeanStd(normalize_rewards ? 1 : 0),
          fits_support ? std::optional(0.0) : std::nullopt};
}

void Preprocessor::set_normalizers(const Normalizers& normalizers) {
  const RunningMeanStd& statistics = normalizers.observations;
  scaling_.means.resize(statistics.width());
  scaling_.scales.resize(statistics.width());
  for (std::size_t i = 0; i < statistics.width(); ++i) {
    scaling_.means[i] = static_cast<float>(statistics.mean[i]);
    scaling_.scales[i] = static_cast<float>(inverse_std(statistics.variance[i]));
  }
  if (options_.normalize_rewards) reward_scale_ = inverse_std(normalizers.returns.variance[0]);
  const double bound = normalizers.return_bound.value_or(0);
  support_scale_ = bound > 0 ? largest_scaled_return / bound : 1;
}

void Preprocessor::observations(ConstMatrix raw, Matrix result) const {
  const std::size_t scaled = scaling_.means.size();
  if (scaled > 0)
    simd::kernels().standardize({scaling_.means, scaling_.scales.data(), scaling_.limit}, raw,
                                result);
  if (result.data != raw.data && scaled < raw.columns)
    copy_columns(raw, scaled, result, scaled, raw.columns - scaled);
}

ConstMatrix Preprocessor::observations(ConstMatrix raw, MatrixBuffer& scratch) const {
  if (scaling_.means.empty()) return raw;
  const Matrix result = scratch.reshape(raw.rows, raw.columns);
  observations(raw, result);
  return result;
}

}  // namespace rltrain
