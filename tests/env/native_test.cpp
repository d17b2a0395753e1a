#include "env/native.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "base/text/json.hpp"
#include "config/toml_writer.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "support/random_player.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

Floats floats_of(const Value& array) {
  Floats values;
  for (const Value& item : array.items()) values.push_back(static_cast<float>(item.number()));
  return values;
}

void check_steps(Environment& env, const Value& trace) {
  StepBuffers batch(env.agents(), 1);
  std::size_t terminations = 0;
  for (const Value& step : trace.at("steps").items()) {
    // A saved environment starts with the task's state, in Gymnasium's order.
    env.reset(0, Seed(0), batch.view());
    std::string saved = env.save(0);
    std::vector<double> state;
    for (const Value& value : step.at("state").items()) state.push_back(value.number());
    REQUIRE(state.size() * sizeof(double) < saved.size());
    std::memcpy(saved.data(), state.data(), state.size() * sizeof(double));
    env.load(0, saved);

    std::ranges::copy(floats_of(step.at("action")), batch.actions.view().data);
    env.step(batch.view());
    check_close(next_observation(batch, 0), floats_of(step.at("observation")), 1e-6);
    CHECK(batch.rewards[0] == doctest::Approx(step.at("reward").number()).epsilon(1e-6));
    CHECK((batch.dones[0] == DoneType::terminated) == step.at("terminated").boolean());
    terminations += step.at("terminated").boolean() ? 1 : 0;
  }
  const Names endless{"Pendulum-v1", "HalfCheetah-v5", "Swimmer-v5"};
  CHECK((terminations == 0) == find_name(endless, trace.at("id").string()).has_value());
}

/// Checks each element's mean and deviation at a reset, to within five standard errors.
void check_starts(Environment& env, const Value& trace) {
  const auto count = static_cast<std::uint64_t>(trace.at("starts").integer());
  RunningMeanStd moments(env.spaces().observation_width());
  std::vector<double> increment(moments.increment_size());
  StepBuffers batch(env.agents(), 1);
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    env.reset(0, Seed(seed), batch.view());
    moments.accumulate(batch.observations.view().slice(0, 1), increment);
  }
  moments.merge(increment, moments);
  const Floats means = floats_of(trace.at("start_mean"));
  const Floats deviations = floats_of(trace.at("start_std"));
  for (std::size_t i = 0; i < moments.width(); ++i) {
    const double error = 5 * deviations[i] * std::sqrt(2 / static_cast<double>(count)) + 1e-5;
    CHECK(std::abs(moments.mean[i] - means[i]) <= error);
    CHECK(std::abs(std::sqrt(moments.variance[i]) - deviations[i]) <= error);
  }
}

TEST_CASE("native tasks: each matches Gymnasium step by step") {
  const TemporaryDirectory directory;
  const Path file = directory.path() / "traces.json";
  run_program({test_python(), source_path("tests/env/gymnasium_trace.py"), file});
  const Value traces = parse_json(read_file(file));
  std::set<std::string> covered;
  for (const Value& trace : traces.items()) {
    const std::string& id = *covered.insert(trace.at("id").string()).first;
    const std::string options = to_inline_toml(trace.at("options"));
    INFO(id, " ", options);
    const Config config = config_with({"env.id=" + id, "env.options=" + options});
    const auto env = config.env->create({});
    CHECK(*config.resolved.find_path("env.options.max_episode_steps") == trace.at("limit"));
    Value action = to_value(env->spaces()).at("action").items()[0];
    action.erase("labels");  // Gymnasium's spaces have none.
    CHECK(action == trace.at("action"));
    check_steps(*env, trace);
    check_starts(*env, trace);
  }
  const auto is_gymnasiums = [](const NativeTask& task) {
    return task.has_renderer && !task.make()->renderer_id();
  };
  CHECK(std::ssize(covered) == std::ranges::count_if(native_tasks(), is_gymnasiums));
}

TEST_CASE("Catch: a policy that reads the pixels catches every ball") {
  const auto env = config_with({"env.id=Catch-v0", "env.options.balls=200"}).env->create({});
  StepBuffers batch(env->agents(), 1);
  env->reset(0, Seed(0), batch.view());
  double total = 0;
  do {
    const std::uint8_t* pixels = bytes_in(next_observation(batch, 0));
    std::array<std::size_t, 2> last{};  // Columns of the ball, and of the paddle's right end.
    for (std::size_t i = 0; i < 16 * 16 * 3; ++i) {
      if (pixels[i] != 0) last.at(i % 3) = i / 3 % 16;
    }
    batch.actions.view().data[0] = last[0] > last[1] ? 2 : last[0] + 2 < last[1] ? 0 : 1;
    env->step(batch.view());
    total += batch.rewards[0];
  } while (batch.dones[0] == DoneType::none);
  CHECK(total == 200);
}

std::string slider(const std::string& motor) {
  return R"(<mujoco><worldbody><body><joint name="x" type="slide" axis="1 0 0"/>
    <joint type="hinge" axis="0 1 0"/><geom size=".1"/></body></worldbody>
    <actuator><motor joint="x" )" +
         motor + "/></actuator></mujoco>";
}

TEST_CASE("MuJoCo: a task accepts a custom model, and reports an invalid one") {
  const TemporaryDirectory directory;
  const auto play = [&](const std::string& id, const std::string& model) {
    const std::string path = directory.write("body.xml", model);
    RandomPlayer player(config_with({"env.id=" + id, "env.options.model=" + path}).env->create({}),
                        1);
    player.reset(0, Seed(0));
    for (int step = 0; step < 10; ++step) player.step();
    return describe(player.environment->spaces());
  };
  const std::string id = "InvertedPendulum-v5";
  CHECK(play(id, slider("ctrlrange='-2 2'")) == "observation [4], action [1] from -2 to 2");
  check_error([&] { play(id, slider("ctrlrange='-2 2' gear='1e15'")); }, "the simulation blew up");
  check_error([&] { play(id, slider("")); }, "actuator 0 has no ctrlrange");
  check_error([&] { play(id, slider("colour='red'")); }, "MuJoCo cannot load");
  check_error([&] { play("Ant-v5", slider("ctrlrange='-2 2'")); }, "has 2 degrees of freedom");
  check_error([] { config_with({"env.id=Ant-v5", "env.options.healthy_z_range=[]"}); },
              "[low, high]");
}

}  // namespace
}  // namespace rltrain::testing
