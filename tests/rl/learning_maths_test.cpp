#include <cmath>

#include "rl/advantages.hpp"
#include "rl/losses.hpp"
#include "rl/policy.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("advantages: truncation bootstraps from the final observation; termination does not") {
  const Floats rewards{1, 1, 1}, values{2, 4, 10};
  Floats advantages(3);
  std::vector dones{DoneType::none, DoneType::truncated, DoneType::truncated};
  estimate_advantages({rewards, values, dones, Floats{8, 6}}, {0.5, 0.5}, advantages);
  CHECK(advantages == Floats{1.25, 1, -6});
  dones[1] = DoneType::terminated;
  estimate_advantages({rewards, values, dones, Floats{6}}, {0.5, 0.5}, advantages);
  CHECK(advantages == Floats{0.25, -3, -6});
}

TEST_CASE("advantages: at lambda 1, advantage plus value is the n-step return") {
  const Floats rewards{1, 2, 3}, values{5, -1, 7};
  const std::vector dones{DoneType::none, DoneType::none, DoneType::truncated};
  Floats advantages(3);
  estimate_advantages({rewards, values, dones, Floats{10}}, {0.9, 1}, advantages);
  CHECK(advantages[0] + values[0] == doctest::Approx(1 + 0.9 * 2 + 0.81 * 3 + 0.729 * 10));
}

TEST_CASE("losses: each gradient matches finite differences") {
  Random random;
  Floats x = normal_floats(40, random, 0.3);
  const Floats others = normal_floats(40, random), old(40, 0);
  // Away from the kinks of the clipped losses, where there is no derivative.
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (const float kink : {std::log(0.8F), std::log(1.2F), -0.2F, 0.2F, 2 * others[i] - 0.2F,
                             2 * others[i] + 0.2F}) {
      if (std::abs(x[i] - kink) < 0.005F) x[i] += 0.011F;
    }
  }
  const std::vector<std::function<double(std::span<float>)>> losses{
      [&](auto grads) { return policy_gradient_loss({x, others}, grads); },
      [&](auto grads) { return clipped_surrogate_loss({x, others, old}, 0.2, grads).loss; },
      [&](auto grads) { return value_loss({x, others}, std::nullopt, grads); },
      [&](auto grads) { return value_loss({x, others, old}, 0.2, grads); }};
  for (const auto& loss : losses) {
    Floats grads(x.size()), scratch(x.size());
    loss(grads);
    check_close(grads, finite_differences(x, [&] { return loss(scratch); }, 2e-3F), 1e-4);
  }
}

TEST_CASE("losses: the clipped surrogate matches values worked by hand") {
  const Floats logs{std::log(2.0F), std::log(2.0F), 0, std::log(0.5F)}, advantages{1, -1, 3, -1},
      old(4, 0);
  Floats grads(4);
  const Surrogate result = clipped_surrogate_loss({logs, advantages, old}, 0.2, grads);
  CHECK(result.loss == doctest::Approx(-(1.2 - 2 + 3 - 0.8) / 4));
  CHECK(result.clip_fraction == doctest::Approx(0.75));
  CHECK(result.kl == doctest::Approx((1.5 - std::log(2.0)) / 4));
  check_close(grads, Floats{0, 0.5, -0.75, 0});
}

TEST_CASE("policy: the gradient matches finite differences for any mix of action parts") {
  const ActionPart reals{.low = {-1, -1, -1}, .high = {1, 1, 1}};
  for (const auto& parts : std::vector<std::vector<ActionPart>>{
           {{.choices = 5}}, {reals}, {{.choices = 2}, reals, {.choices = 19}}}) {
    const Spaces spaces{{}, parts};
    Policy policy(spaces);
    Random random;
    constexpr std::size_t rows = 3;
    Floats outputs = normal_floats(rows * policy.output_width(), random),
           log_std = normal_floats(policy.log_std_width(), random, 0.3);
    const Floats weights = normal_floats(rows, random);
    const Matrix output_matrix{outputs.data(), rows, policy.output_width()};
    MatrixBuffer buffer;
    const Matrix actions = buffer.reshape(rows, spaces.action_width());
    policy.assign(output_matrix, log_std);
    policy.sample({&random, 1}, std::vector<std::size_t>(rows), actions);

    Floats output_grads(outputs.size()), log_std_grads(log_std.size());
    policy.backward(actions, {weights, 0.7F}, {output_grads.data(), rows, policy.output_width()},
                    log_std_grads);
    const auto loss = [&] {
      policy.assign(output_matrix, log_std);
      double sum = 0.7 * policy.total_entropy();
      for (std::size_t row = 0; row < rows; ++row)
        sum += weights[row] * policy.log_probability(row, actions.row(row));
      return sum;
    };
    check_close(output_grads, finite_differences(outputs, loss), 1e-3);
    check_close(log_std_grads, finite_differences(log_std, loss), 1e-3);
  }
}

TEST_CASE("policy: samples, log-probability, entropy and mode match the distribution") {
  Policy policy({{}, {{.choices = 3}, {.low = {-1}, .high = {1}}}});
  const Floats outputs{1000, 1000 + std::log(3.0F), -1000, 5}, log_std{std::log(2.0F)};
  policy.assign({outputs.data(), 1, 4}, log_std);
  CHECK(policy.log_probability(0, Floats{0, 7}) ==
        doctest::Approx(std::log(0.25) - 0.918939 - std::log(2) - 0.5).epsilon(1e-4));
  CHECK(policy.total_entropy() == doctest::Approx(0.562335 + 1.418939 + std::log(2)).epsilon(1e-4));

  Random random;
  Floats action(2);
  double choices = 0, squares = 0;
  constexpr int draws = 50'000;
  for (int i = 0; i < draws; ++i) {
    policy.sample({&random, 1}, std::vector<std::size_t>{0}, {action.data(), 1, 2});
    choices += action[0];
    squares += (action[1] - 5) * (action[1] - 5);
  }
  CHECK(std::abs(choices / draws - 0.75) < 0.01);
  CHECK(std::abs(squares / draws - 4) < 0.1);
  policy.mode(0, action);
  CHECK(action == Floats{1, 5});
}

}  // namespace
}  // namespace rltrain::testing
