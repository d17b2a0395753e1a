#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "base/json.hpp"
#include "config/toml_writer.hpp"
#include "env/native.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

Floats floats_of(const Value& array) {
  Floats values;
  for (const Value& item : array.items()) values.push_back(static_cast<float>(item.number()));
  return values;
}

/// The buffers for stepping a batch in which every slot has one number as its action.
struct Batch {
  Batch(const Environment& env, std::size_t slots)
      : active(slots, 1), actions(slots), rewards(slots), endings(slots) {
    observations.reshape(slots, env.spaces().observation_width());
    finals.reshape(slots, env.spaces().observation_width());
  }
  void step(Environment& env) {
    env.step({active,
              {actions.data(), actions.size(), 1},
              rewards,
              endings,
              observations.view(),
              finals.view()});
  }
  std::span<float> outcome(std::size_t slot) {
    return (endings[slot] == Ending::none ? observations : finals).view().row(slot);
  }

  std::vector<std::uint8_t> active;
  Floats actions;
  std::vector<double> rewards;
  std::vector<Ending> endings;
  MatrixBuffer observations, finals;
};

void check_steps(Environment& env, const Value& trace) {
  Batch batch(env, 1);
  std::size_t terminations = 0;
  for (const Value& step : trace.at("steps").items()) {
    // A saved slot starts with the task's state, in Gymnasium's order.
    env.reset(0, Seed(0), batch.observations.view().row(0));
    std::string saved = env.save(0);
    std::vector<double> state;
    for (const Value& value : step.at("state").items()) state.push_back(value.number());
    std::memcpy(saved.data(), state.data(), state.size() * sizeof(double));
    env.load(0, saved);

    batch.actions[0] = static_cast<float>(step.at("action").number());
    batch.step(env);
    check_close(batch.outcome(0), floats_of(step.at("observation")), 1e-6);
    CHECK(batch.rewards[0] == doctest::Approx(step.at("reward").number()).epsilon(1e-6));
    CHECK((batch.endings[0] == Ending::terminated) == step.at("terminated").boolean());
    terminations += step.at("terminated").boolean() ? 1 : 0;
  }
  CHECK((terminations > 0 || trace.at("id") == "Pendulum-v1"));
}

void check_starts(Environment& env, const Value& trace) {
  const std::size_t width = env.spaces().observation_width();
  Floats low(width, INFINITY), high(width, -INFINITY), start(width);
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    env.reset(0, Seed(seed), start);
    for (std::size_t i = 0; i < width; ++i) {
      low[i] = std::min(low[i], start[i]);
      high[i] = std::max(high[i], start[i]);
    }
  }
  check_close(low, floats_of(trace.at("start_low")), 3e-3);
  check_close(high, floats_of(trace.at("start_high")), 3e-3);
}

TEST_CASE("every native task matches the real Gymnasium step by step") {
  const TemporaryDirectory directory;
  const Path file = directory.path() / "traces.json";
  REQUIRE(std::system(join(Names{shell_quote(PYTHON), shell_quote(TRACE_SCRIPT),
                                 shell_quote(file.string())},
                           " ")
                          .c_str()) == 0);
  const Value traces = parse_json(read_file(file));
  std::set<std::string> covered;
  for (const Value& trace : traces.items()) {
    const std::string& id = *covered.insert(trace.at("id").string()).first;
    const std::string options = to_inline_toml(trace.at("options"));
    INFO(id, " ", options);
    const Config config = config_with({"env.id=" + id, "env.options=" + options});
    const auto env = config.env->create(1);
    CHECK(*config.resolved.find_path("env.options.max_episode_steps") == trace.at("limit"));
    CHECK(to_value(env->spaces()).at("action").items()[0] == trace.at("action"));
    check_steps(*env, trace);
    check_starts(*env, trace);
  }
  CHECK(covered.size() == native_tasks().size());
}

TEST_CASE("every native task keeps the environment's contract") {
  for (const NativeTask& task : native_tasks()) {
    INFO(task.id);
    const auto env =
        config_with({"env.id=" + task.id, "env.options.max_episode_steps=4"}).env->create(3);
    Batch batch(*env, 3);
    for (std::size_t slot = 0; slot < 3; ++slot)
      env->reset(slot, Seed(slot == 2 ? 8 : 7), batch.observations.view().row(slot));
    const std::string idle = env->save(2);
    batch.active[2] = 0;
    for (int step = 1; step <= 9; ++step) {
      batch.step(*env);
      CHECK(batch.endings[0] == (step % 4 == 0 ? Ending::truncated : Ending::none));
      CHECK(std::ranges::equal(batch.outcome(0), batch.outcome(1)));
    }
    CHECK(env->save(2) == idle);

    env->load(2, env->save(0));
    batch.active[2] = 1;
    for (int step = 0; step < 9; ++step) {
      batch.step(*env);
      CHECK(std::ranges::equal(batch.outcome(0), batch.outcome(2)));
    }
  }
}

}  // namespace
}  // namespace rltrain::testing
