#include "optim/optimizer.hpp"

#include <cmath>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// An optimizer over 21 equal weights, which is more than a vector and not a multiple of one.
struct Weight {
  explicit Weight(const Names& assignments, float start = 0) : buffer(Floats(32, start)) {
    layout.start_group("all");
    layout.add({"w", {size}});
    Names all{"optimizer.clip_norm=0", "optimizer.lr=0.1", "optimizer.epsilon=1e-8"};
    if (assignments[0] == "optimizer.kind=sgd") all.pop_back();
    all.insert(all.end(), assignments.begin(), assignments.end());
    optimizer.emplace(
        layout, std::vector<std::shared_ptr<const OptimizerOptions>>{config_with(all).optimizer});
  }

  float step(float gradient, Progress progress = {}) {
    const Update update{0, optimizer->begin_update(0), std::abs(gradient) * std::sqrt(size),
                        progress};
    optimizer->step(update, {0, size}, FlatBuffer(Floats(32, gradient)), buffer);
    CHECK(buffer.host[0] == buffer.host[size - 1]);
    return buffer.host[0];
  }

  static constexpr std::size_t size = 21;
  ParameterLayout layout;
  std::optional<Optimizer> optimizer;
  FlatBuffer buffer;
};

TEST_CASE("optimizer: RMSprop matches PyTorch's form and TensorFlow's") {
  CHECK(Weight({"optimizer.kind=rmsprop", "optimizer.epsilon=0.01"}).step(1) ==
        doctest::Approx(-0.909091));
  CHECK(Weight({"optimizer.kind=rmsprop", "optimizer.epsilon=0.01", "optimizer.form=tensorflow"})
            .step(1) == doctest::Approx(-0.099504));
}

TEST_CASE("optimizer: Adam's moments and step count survive a reload") {
  Weight before({"optimizer.kind=adam"});
  Weight after({"optimizer.kind=adam"}, before.step(1));
  Tensors saved;
  before.optimizer->persist(Archive::saving_to(saved));
  after.optimizer->persist(Archive::loading_from(saved));
  CHECK(after.step(-1) == doctest::Approx(-0.0947368));
}

TEST_CASE("optimizer: weight decay is decoupled from the gradient") {
  CHECK(Weight({"optimizer.kind=adam", "optimizer.weight_decay=0.5"}, 2).step(100) ==
        doctest::Approx(2 * 0.95 - 0.1));
}

TEST_CASE("optimizer: SGD carries momentum, follows its schedule, and clips by the norm") {
  Weight heavy({"optimizer.kind=sgd", "optimizer.momentum=0.9"});
  heavy.step(1);
  CHECK(heavy.step(1) == doctest::Approx(-0.29));
  CHECK(Weight({"optimizer.kind=sgd", "optimizer.lr={from=1,to=0}"}).step(1, {75, 100}) ==
        doctest::Approx(-0.25));
  CHECK(Weight({"optimizer.kind=sgd", "optimizer.clip_norm=1"}).step(5) ==
        doctest::Approx(-0.1 / std::sqrt(21)));
  CHECK(Weight({"optimizer.kind=sgd", "optimizer.clip_norm=1"}).step(0.1F) ==
        doctest::Approx(-0.01));
}

TEST_CASE(
    "optimizer: Muon maps each singular value as its formula says, in any split of the step") {
  // The gradient is diag(3, 4) inside a wide matrix, so its normalised singular values are 0.6,
  // 0.8.
  ParameterLayout layout;
  layout.start_group("all");
  layout.add({.name = "w", .shape = {2, 25}, .is_matrix = true});
  FlatBuffer gradient((Floats(layout.size()))), weights((Floats(layout.size())));
  gradient.host[0] = 3;
  gradient.host[26] = 4;
  const Config config = config_with({"optimizer={kind='muon', lr=1, clip_norm=0}"});
  Optimizer optimizer(layout, {config.optimizer});
  for (const Range part : {Range{16, 48}, Range{0, 16}})
    optimizer.step({0, 1, 5, {}}, part, gradient, weights);

  Floats expected(layout.size());
  for (auto [at, value] : {std::pair(0U, 0.6), {26U, 0.8}}) {
    for (int iteration = 0; iteration < 5; ++iteration)
      value = 3.4445 * value - 4.775 * std::pow(value, 3) + 2.0315 * std::pow(value, 5);
    expected[at] = static_cast<float>(-0.2 * std::sqrt(25) * value);
  }
  check_close(weights.host, expected, 1e-4);
}

TEST_CASE("optimizer: unit_rows rescales each row of a matrix, and no bias") {
  ParameterLayout layout;
  layout.start_group("all");
  layout.add({.name = "w", .shape = {2, 2}, .is_matrix = true});
  layout.add({.name = "b", .shape = {2}});
  const Range matrix = layout.find("w")->range, bias = layout.find("b")->range;
  FlatBuffer gradient((Floats(layout.size()))), weights((Floats(layout.size())));
  std::ranges::copy(Floats{-3, 4, 0, -0.1F}, matrix.of(gradient.host).begin());
  std::ranges::copy(Floats{-3, 4}, bias.of(gradient.host).begin());
  const Config config = config_with({"optimizer={kind='sgd', lr=1, clip_norm=0, unit_rows=true}"});
  Optimizer(layout, {config.optimizer}).step({0, 1, 7, {}}, {0, layout.size()}, gradient, weights);

  check_close(matrix.of(weights.host), Floats{0.6F, -0.8F, 0, 1}, 1e-6);
  check_close(bias.of(weights.host), Floats{3, -4}, 1e-6);
}

TEST_CASE("optimizer: a non-finite gradient throws and leaves the weights unchanged") {
  Weight weight({"optimizer.kind=adam"});
  check_error([&] { weight.step(NAN); }, "diverged");
  CHECK(weight.buffer.host[0] == 0);
}

}  // namespace
}  // namespace rltrain::testing
