// The Environment contract, for every kind, with and without wrappers.
#include <algorithm>

#include "env/native.hpp"
#include "env/probe/env_check.hpp"
#include "support/random_player.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

std::vector<Names> every_kind(const TemporaryDirectory& directory) {
  const auto plugin = [&](const std::string& name) -> Names {
    const std::string library = directory.path() / (name + ".so");
    run_program({"cc", "-shared", "-fPIC", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                 "-I", source_path("include"), source_path("examples/c/" + name + ".c"), "-o",
                 library});
    return {"env.kind=plugin", "env.library=" + library, "env.options.length=1000"};
  };
  std::vector<Names> kinds{
      plugin("corridor"),
      plugin("corridor_batch"),
      {"env.id=Pendulum-v1", "env.randomize.g=[5, 15]"},
      {"env.kind=gymnasium", "env.python=" + test_python(), "env.id=treasure:Treasure-v0",
       "env.path=['" + source_path("examples/python") + "']", "env.options.size=1000",
       "env.processes=2"}};
  for (const NativeTask& task : native_tasks()) {
    if (task.id == "TicTacToe-v0" || task.id == "ConnectFour-v0") continue;
    kinds.push_back({"env.id=" + task.id});
    if (task.id != "Mujoco-v0") continue;
    kinds.back().emplace_back(
        "env.options={model='gymnasium:hopper.xml', reset_noise.qvel=1, rewards.x={of='xpos', "
        "rate=true}}");
  }
  return kinds;
}

void check_envs(const EnvOptions& env) {
  RandomPlayer player(env.create({3}), 3);
  StepBuffers& batch = player.buffers;
  for (std::size_t env_index = 0; env_index < 3; ++env_index) player.reset(env_index, Seed(7));
  const auto bytes_of = [](std::span<const float> row) {
    return std::vector(bytes_in(row), bytes_in(row) + row.size_bytes());
  };
  std::vector<std::vector<std::uint8_t>> outcomes;
  batch.active = {1, 0, 1};
  batch.rewards[1] = 77;
  for (int step = 1; step <= 5; ++step) {
    player.step();
    CHECK(batch.dones[0] == (step % 2 == 0 ? DoneType::truncated : DoneType::none));
    CHECK(bytes_of(next_observation(batch, 0)) == bytes_of(next_observation(batch, 2)));
    outcomes.push_back(bytes_of(next_observation(batch, 0)));
  }
  CHECK(batch.rewards[1] == 77);

  // The inactive environment has not advanced.
  batch.active = {0, 1, 0};
  for (const auto& outcome : outcomes) {
    player.step();
    CHECK(bytes_of(next_observation(batch, 1)) == outcome);
  }
}

TEST_CASE("Environment: every kind passes check_env, and leaves inactive environments alone") {
  const TemporaryDirectory directory;
  for (Names assignments : every_kind(directory)) {
    INFO(join(assignments));
    const auto check_promises = [&] {
      const Config config = config_with(assignments);
      const Spaces spaces = config.env->create({})->spaces();
      const EnvCheck result = check_env(*config.env, {{"", spaces}}, {Seed(1), 60, {}, 300, 60});
      CHECK(result.findings.size() == (spaces.has_teacher ? 7 : 6));
      for (const Finding& finding : result.findings) {
        INFO(finding.detail);
        const bool may_warn = finding.topic == "endings" || finding.topic == "rewards";
        CHECK(finding.verdict <= (may_warn ? Finding::Verdict::warning : Finding::Verdict::ok));
      }
    };
    check_promises();
    assignments.insert(assignments.end(), {"env.time_limit=2", "env.frame_stack=3"});
    check_envs(*config_with(assignments).env);
    assignments.emplace_back("env.time_limit=7");
    if (config_with(assignments).env->metadata().can_repeat_actions)
      assignments.emplace_back("env.action_repeat=2");
    check_promises();
  }
}

/// Each step's next observation, reward and DoneType, for a counter whose episodes end at 5.
std::vector<Floats> count_under(const std::function<void(EnvOptions&)>& wrap, std::size_t steps) {
  Config config = config_with({});
  use_script(config, {.done = DoneType::terminated});
  wrap(*config.env);
  RandomPlayer player(config.env->create({}), 1);
  player.reset(0, Seed(0));
  std::vector<Floats> seen;
  while (seen.size() < steps) {
    player.step();
    const StepBuffers& batch = player.buffers;
    seen.emplace_back(next_observation(batch, 0).begin(), next_observation(batch, 0).end())
        .push_back(static_cast<float>(batch.rewards[0]));
    seen.back().push_back(static_cast<float>(batch.dones[0]));
  }
  return seen;
}

TEST_CASE("wrappers: no state crosses an episode boundary") {
  using Rows = std::vector<Floats>;
  CHECK(count_under([](EnvOptions& env) { env.action_repeat = 2; }, 4) ==
        Rows{{2, 2, 0}, {4, 2, 0}, {5, 1, 1}, {2, 2, 0}});
  CHECK(count_under([](EnvOptions& env) { env.time_limit = 2; }, 3) ==
        Rows{{1, 1, 0}, {2, 1, 2}, {1, 1, 0}});
  CHECK(count_under([](EnvOptions& env) { env.time_limit = 5; }, 5).back() == Floats{5, 1, 1});
  const Rows stacks = count_under([](EnvOptions& env) { env.frame_stack = 3; }, 6);
  CHECK(stacks[0] == Floats{0, 0, 1, 1, 0});
  CHECK(stacks[4] == Floats{3, 4, 5, 1, 1});
  CHECK(stacks[5] == stacks[0]);
}

}  // namespace
}  // namespace rltrain::testing
