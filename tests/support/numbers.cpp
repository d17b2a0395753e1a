// The numerical part of support.hpp, which the kernels' tests can link without the rest.
#include <cmath>

#include "support/support.hpp"

namespace rltrain::testing {

void check_close(std::span<const float> actual, std::span<const float> expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  std::size_t agreeing = 0;
  while (agreeing < actual.size() && std::abs(actual[agreeing] - expected[agreeing]) <=
                                         tolerance * (1 + std::abs(expected[agreeing]))) {
    ++agreeing;
  }
  INFO("got ", actual[agreeing], ", expected ", expected[agreeing]);
  CHECK(agreeing == actual.size());
}

double relative_error(std::span<const float> actual, std::span<const float> expected) {
  REQUIRE(actual.size() == expected.size());
  double error = 0, size = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::pow(double{actual[i]} - expected[i], 2);
    size += std::pow(double{expected[i]}, 2);
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

Floats normal_floats(std::size_t count, Random& random, double deviation) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(deviation * random.normal());
  return values;
}

Floats finite_differences(std::span<float> x, const std::function<double()>& loss, float step) {
  Floats gradient;
  for (float& element : x) {
    const float original = element;
    element = original + step;
    const double above = loss();
    element = original - step;
    gradient.push_back(static_cast<float>((above - loss()) / (2 * step)));
    element = original;
  }
  return gradient;
}

}  // namespace rltrain::testing
