#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <future>
#include <thread>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using namespace std::chrono_literals;

/// A script that calls `action` in the `nth` step that any of its copies takes.
Script at_step(std::int64_t nth, std::function<void()> action) {
  return {.on_step = [count = std::make_shared<std::atomic<std::int64_t>>(0), nth, action](float) {
    if (++*count == nth) action();
  }};
}

void crash() { throw std::runtime_error("the script crashed"); }

void check_failed(const RunResult& result, const Path& directory, const std::string& cause) {
  REQUIRE(result.error.has_value());
  INFO(*result.error);
  CHECK(result.error->find(cause) != std::string::npos);
  CHECK(result.error->starts_with("worker "));
  const Value results = RunDirectory(directory).read_results();
  CHECK(results.at("status") == "failed");
  CHECK(results.at("error") == *result.error);
}

TEST_CASE("supervisor: a worker's exception ends the run, and the last checkpoint remains") {
  for (const Kind& kind : sync_kinds().kinds) {
    Config config = config_with({"sync.kind=" + kind.name, "sync.workers=3", "run.steps=1e9",
                                 "eval.every=300", "eval.episodes=1"});
    use_script(config, at_step(1000, crash));
    const TemporaryDirectory directory;
    check_failed(run_in(directory.path(), config), directory.path(), "the script crashed");
    CHECK(read_checkpoint(RunDirectory(directory.path()).last()).step >= 900);
  }
}

TEST_CASE("supervisor: a stalled worker is named, under every sync kind") {
  for (const Kind& kind : sync_kinds().kinds) {
    Config config = config_with({"sync.kind=" + kind.name, "sync.workers=3", "run.steps=1e9",
                                 "eval.episodes=0", "sync.timeout=0.3"});
    auto release = std::make_shared<std::promise<void>>();
    use_script(config,
               at_step(100, [released = release->get_future().share()] { released.wait(); }));
    const TemporaryDirectory directory;
    check_failed(run_in(directory.path(), config), directory.path(), "has stalled");
    release->set_value();
  }
}

TEST_CASE("supervisor: a long evaluation does not count as a stall") {
  Config config =
      config_with({"sync.workers=2", "run.steps=10", "eval.episodes=1", "sync.timeout=0.3"});
  use_script(config, {.shortest = 70, .longest = 70, .on_step = [](float) {
                        std::this_thread::sleep_for(10ms);
                      }});
  CHECK(!run_in(TemporaryDirectory().path(), config).error);
}

TEST_CASE("training: a non-finite reward or loss ends the run, each with its own message") {
  for (const auto& [reward, cause] :
       {std::pair(std::nan(""), "Script failed at step 1: the reward is not finite"),
        std::pair(1e30, "the loss is not finite")}) {
    Config config = config_with({"sync.workers=2"});
    use_script(config, {.reward = reward});
    const TemporaryDirectory directory;
    check_failed(run_in(directory.path(), config), directory.path(), cause);
  }
}

Names random_lock_step(Random& random) {
  const auto from = [&](std::size_t low, std::size_t high) {
    return low + random.below(high - low + 1);
  };
  const auto sometimes = [&] { return random.below(2) == 0; };
  Names assignments{"algorithm.kind=ppo",
                    "network.hidden=[5]",
                    "run.steps=600",
                    "eval.every=250",
                    "eval.episodes=2",
                    "optimizer.lr=0.02",
                    fmt::format("run.seed={}", from(0, 9999)),
                    fmt::format("sync.workers={}", from(1, 8)),
                    fmt::format("env.count={}", from(1, 3)),
                    fmt::format("algorithm.minibatch={}", 2 * from(0, 8) + 1),
                    fmt::format("algorithm.epochs={}", from(1, 3)),
                    fmt::format("env.normalize_observations={}", sometimes()),
                    random.below(4) == 0
                        ? fmt::format("algorithm.rollout={}", from(1, 20))
                        : fmt::format("algorithm.rollout_episodes={}", from(1, 2))};
  if (sometimes())
    assignments.push_back(fmt::format("algorithm.target_kl={}", random.uniform(1e-5, 1e-2)));
  if (sometimes()) {
    assignments.push_back(fmt::format("sync.preempt={}", random.uniform(0.1, 1)));
    assignments.push_back(fmt::format("sync.preempt_min={}", random.uniform(0, 0.5)));
  }
  return assignments;
}

// RLTRAIN_STRESS_RUNS asks for more than this quick sample.
TEST_CASE("training: random lock-step runs never hang") {
  const char* wanted = std::getenv("RLTRAIN_STRESS_RUNS");
  const std::uint64_t runs = wanted != nullptr ? std::stoull(wanted) : 60;
  for (std::uint64_t run = 0; run < runs; ++run) {
    Random random{Seed(run)};
    const Names assignments = random_lock_step(random);
    const bool crashes = random.below(4) == 0;
    Script script =
        crashes ? at_step(1 + static_cast<std::int64_t>(random.below(600)), crash) : Script();
    script.shortest = 1;
    script.longest = 1 + random.below(40);
    script.done = random.below(2) == 0 ? DoneType::terminated : DoneType::truncated;
    Config config = config_with(assignments);
    use_script(config, script);

    INFO("run ", run, ": ", join(assignments, " "));
    const TemporaryDirectory directory;
    auto running = std::async(std::launch::async, [&] { return run_in(directory.path(), config); });
    if (running.wait_for(120s) != std::future_status::ready) {
      FAIL_CHECK("the run hangs");
      std::abort();
    }
    const RunResult result = running.get();
    if (crashes) {
      check_failed(result, directory.path(), "the script crashed");
      continue;
    }
    REQUIRE(result.error.value_or("").empty());
    std::int64_t steps = 0;
    for (const Value& worker : result.results.at("workers").items()) {
      steps += worker.at("steps").integer();
      CHECK(worker.at("updates") == result.results.at("updates"));
    }
    CHECK(result.results.at("steps") == steps);
    CHECK(steps >= 600);
  }
}

}  // namespace
}  // namespace rltrain::testing
