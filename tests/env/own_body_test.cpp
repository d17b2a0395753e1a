#include <cmath>

#include "support/random_player.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

RandomPlayer player_of(const std::string& config, const Names& assignments = {}) {
  RandomPlayer player(
      resolve_config(load_layers({source_path(config)}, assignments)).env->create({}), 1);
  player.reset(0, Seed(3));
  return player;
}

TEST_CASE("Mujoco-v0: Hopper, restated, agrees with Hopper-v5 at every step") {
  RandomPlayer restated = player_of("examples/mujoco/hopper.toml");
  RandomPlayer original = player_of("configs/ppo-hopper.toml");
  Spaces unlabelled = restated.environment->spaces();
  unlabelled.observation[0].labels.clear();
  CHECK(unlabelled == original.environment->spaces());
  int falls = 0;
  for (int step = 0; step < 3000; ++step) {
    restated.step();
    original.step();
    REQUIRE(restated.buffers.dones == original.buffers.dones);
    REQUIRE(restated.buffers.rewards[0] ==
            doctest::Approx(original.buffers.rewards[0]).epsilon(1e-12));
    check_close(next_observation(restated.buffers, 0), next_observation(original.buffers, 0), 0);
    falls += original.buffers.dones[0] == DoneType::terminated ? 1 : 0;
  }
  CHECK(falls > 50);
}

TEST_CASE("Mujoco-v0: a sensor shows the state after the step, not a frame before it") {
  RandomPlayer arm =
      player_of("examples/mujoco/arm.toml",
                {"env.options.observation=['qpos', 'tip_to_target[:-1]', 'mocap_pos[0:2]']"});
  for (int step = 0; step < 120; ++step) {
    arm.step();
    const std::span<const float> seen = next_observation(arm.buffers, 0);
    const float shoulder = seen[0], hand = seen[0] + seen[1];
    check_close(seen.subspan(2, 2), Floats{0.2F * (std::cos(shoulder) + std::cos(hand)) - seen[4],
                                           0.2F * (std::sin(shoulder) + std::sin(hand)) - seen[5]});
  }
}

TEST_CASE("Mujoco-v0: each norm, target and rate gives its formula") {
  using Formula = std::function<double(std::span<const float> x, std::span<const float> before)>;
  const std::vector<std::pair<std::string, Formula>> terms{
      {"of='qpos', weight=2", [](auto x, auto) { return 2 * (x[0] + x[1]); }},
      {"of='qpos', norm='l1', target=1",
       [](auto x, auto) { return std::abs(x[0] - 1) + std::abs(x[1] - 1); }},
      {"of='qpos', norm='l2', target=[1, 2]",
       [](auto x, auto) { return std::hypot(x[0] - 1, x[1] - 2); }},
      {"of='qpos[0]', norm='squared', target='qvel[1]'",
       [](auto x, auto) { return (x[0] - x[3]) * (x[0] - x[3]); }},
      {"of='qpos[-1]', rate=true", [](auto x, auto before) { return (x[1] - before[1]) / 0.02; }},
      {"of='qpos', norm='exp', sigma=0.5, target=1",
       [](auto x, auto) { return std::exp(-std::pow(std::hypot(x[0] - 1, x[1] - 1), 2) / 0.5); }},
      {"weight=3", [](auto, auto) { return 3; }}};
  for (const auto& [keys, formula] : terms) {
    INFO(keys);
    RandomPlayer arm =
        player_of("examples/mujoco/arm.toml",
                  {"env.options.rewards={reach.weight=0, effort.weight=0}",
                   "env.options.keyframe=bent", "env.options.rewards.x={" + keys + "}"});
    CHECK(std::abs(arm.buffers.observations.view().data[1] - 1) <= 0.1);
    for (int step = 0; step < 60; ++step) {
      const std::span<const float> row = arm.buffers.observations.view().row(0);
      const Floats before(row.begin(), row.end());
      arm.step();
      REQUIRE(arm.buffers.rewards[0] ==
              doctest::Approx(formula(next_observation(arm.buffers, 0), before)).epsilon(1e-4));
    }
  }
}

TEST_CASE("Mujoco-v0: randomising one copy's model changes no other copy") {
  const auto batch_of = [](std::size_t count, EnvPurpose purpose) {
    const Config config =
        resolve_config(load_layers({source_path("examples/mujoco/quadruped.toml")}));
    RandomPlayer player(config.env->create({.num_envs = count, .purpose = purpose}), count);
    for (std::size_t i = 0; i < count; ++i) player.reset(i, Seed(i));
    return player;
  };
  const auto first_copy_after_steps = [](RandomPlayer player) {
    for (int step = 0; step < 150; ++step) player.step();
    const std::span<const float> row = next_observation(player.buffers, 0);
    return Floats(row.begin(), row.end());
  };
  const Floats nominal = first_copy_after_steps(batch_of(1, EnvPurpose::evaluation));
  const Floats alone = first_copy_after_steps(batch_of(1, EnvPurpose::training));
  CHECK(alone != nominal);
  CHECK(first_copy_after_steps(batch_of(3, EnvPurpose::training)) == alone);
  const RandomPlayer randomised = batch_of(3, EnvPurpose::training);  // It shares the model.
  CHECK(first_copy_after_steps(batch_of(1, EnvPurpose::evaluation)) == nominal);
}

}  // namespace
}  // namespace rltrain::testing
