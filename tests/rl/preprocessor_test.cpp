#include "rl/preprocessor.hpp"

#include "rl/normalizer_accumulator.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("preprocessor: reals are centred, scaled and clipped, and choices are unchanged") {
  PreprocessOptions options;
  options.normalize_observations = true;
  Normalizers normalizers = options.normalizers(
      {{{"observation.a", {1}, ObservationPart::Type::choice}, {"observation.b", {2}}}, {}});
  normalizers.observations.mean = {10, 0};
  normalizers.observations.variance = {4, 0};
  Preprocessor preprocessor(options);
  preprocessor.set_normalizers(normalizers);
  Floats result(3);
  preprocessor.observation(Floats{12, -1, 40}, result);
  check_close(result, Floats{1, -10, 40});
}

TEST_CASE("preprocessor: a reward is shifted, scaled, normalised, then clipped") {
  PreprocessOptions options;
  options.reward_shift = 1;
  options.reward_scale = 3;
  options.normalize_rewards = true;
  options.reward_clip = 4;
  Normalizers normalizers = options.normalizers({});
  normalizers.returns.variance = {4};
  Preprocessor preprocessor(options);
  preprocessor.set_normalizers(normalizers);
  CHECK(preprocessor.reward(1) == doctest::Approx(3));
  CHECK(preprocessor.reward(-9) == -4);
}

TEST_CASE("preprocessor: the largest return, which only a termination ends, fits the support") {
  for (const auto& [done, bound] :
       {std::pair(DoneType::truncated, 3.5), std::pair(DoneType::terminated, 3.0)}) {
    PreprocessOptions options;
    options.fits_support = true;
    options.reward_clip = 2;
    Normalizers normalizers = options.normalizers({});
    NormalizerAccumulator accumulator(options, 0.5, 1);
    bool starts = true;
    for (const auto& [reward, end] :
         {std::pair(-2.0, DoneType::none), std::pair(-9.0, done), std::pair(-2.0, DoneType::none),
          std::pair(1.0, DoneType::none)}) {
      std::vector<double> increment(normalizers.increment_size());
      accumulator.accumulate(0, {{}, starts, {}, reward, end, {}}, normalizers, increment);
      normalizers.merge(increment, normalizers);
      starts = end != DoneType::none;
    }
    CHECK(normalizers.return_bound == bound);
    Preprocessor preprocessor(options);
    preprocessor.set_normalizers(normalizers);
    CHECK(preprocessor.reward(-9) == doctest::Approx(-2 * 4 / bound));
  }
}

}  // namespace
}  // namespace rltrain::testing
