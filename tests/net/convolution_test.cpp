// Convolutions as a run has them, which read an image's bytes themselves, against libtorch.
#include <fmt/format.h>

#include <algorithm>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

struct Pass {
  Floats outputs, gradient;
};

/// Random parameters, observations and loss, which are the same for any `setting`.
Pass run_pass(const Spaces& spaces, const std::string& layers, const std::string& setting,
              std::size_t rows) {
  const Plan plan = make_plan(config_with({"network.layers=" + layers, setting}), spaces);
  Random random;
  Floats parameters = plan.policy().architecture.initial_parameters(Seed(1));
  for (float& parameter : parameters) parameter += static_cast<float>(0.02 * random.normal());
  const RowLayout layout = spaces.row_layout();
  Floats observations = normal_floats(rows * layout.width, random);
  const Matrix batch{observations.data(), rows, layout.width};
  for (std::size_t row = 0; row < rows; ++row) {
    std::generate_n(bytes_in(layout.parts[1].of(batch.row(row))), spaces.observation[1].size(),
                    [&] { return random.below(256); });
  }

  const auto network = plan.policy().architecture.make_network({"last"});
  const ConstMatrix outputs = network->forward({parameters}, {batch})[0];
  FlatBuffer gradient = plan.policy().architecture.make_gradient();
  const Floats weights = normal_floats(outputs.size(), random);
  network->backward(std::array{ConstMatrix{weights.data(), rows, outputs.columns}},
                    {.parameters = &gradient});
  return {{outputs.data, outputs.data + outputs.size()}, gradient.host};
}

TEST_CASE("conv2d: values and gradients match libtorch's for any geometry and order of bytes") {
  Random random;
  const std::vector<Shape> images{{19, 23},    {21, 18, 3},    {18, 20, 4}, {5, 17, 22},
                                  {20, 19, 2}, {2, 18, 18, 3}, {4, 24, 24}};
  for (int trial = 0; trial < 42; ++trial) {
    const auto layer = [&](const char* input) {
      return fmt::format(
          "{{kind='conv2d', input='{}', size={}, kernel={}, stride={}, padding={}, "
          "activation='{}'}}",
          input, 1 + random.below(trial % 2 == 0 ? 70 : 9), 1 + random.below(5),
          1 + random.below(3), random.below(3), trial % 3 == 0 ? "silu" : "tanh");
    };
    const std::string first = layer("observation.image"), last = layer("first");
    const std::string layers =
        fmt::format("{{first={}, last={}, policy.input='last', value.input='last'}}", first, last);
    const Spaces spaces{
        {{"observation.before", {3}},
         {"observation.image", images[trial % images.size()], ObservationPart::Type::byte}},
        {{.choices = 2}}};
    INFO("trial ", trial, ": ", layers);
    const std::size_t rows = 1 + random.below(5);
    const Pass expected = run_pass(spaces, layers, "network.backend=torch", rows);
    const Pass fused = run_pass(spaces, layers, "network.backend=fused", rows);
    check_close(fused.outputs, expected.outputs, 2e-5);
    CHECK(relative_error(fused.gradient, expected.gradient) < 1e-5);
    const Pass rounded = run_pass(spaces, layers, "network.precision=bf16", rows);
    CHECK(relative_error(rounded.outputs, expected.outputs) < 0.02);
    CHECK(relative_error(rounded.gradient, expected.gradient) < 0.02);
    CHECK((rounded.outputs != fused.outputs) == simd::kernels().bf16.has_value());
  }
}

}  // namespace
}  // namespace rltrain::testing
