#include "rl/preprocessor.hpp"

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

}  // namespace
}  // namespace rltrain::testing
