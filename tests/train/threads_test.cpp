// Chunks, and the threads of one worker.
#include <set>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// Between them, they have every algorithm, memory, dropout, pictures and both kinds of imitation.
std::vector<Names> cases() {
  const std::string dropout =
      "network.layers={h={input='observation',size=20}, d={kind='dropout',input='h',rate=0.3}, "
      "advantage.input='d', value.input='d'}";
  return {
      {"algorithm={kind='actor_critic', rollout=9}", "env.id=Pendulum-v1"},
      {"algorithm={kind='ppo', rollout=9, epochs=2, minibatch=30, value_clip=0.1, target_kl=9}"},
      {"algorithm={kind='ppo', rollout=9, epochs=2, sequence=2}", "network.memory=gru"},
      {"algorithm={kind='ppo', rollout=9, epochs=2, sequence=4}", "optimizer.kind=muon",
       "network={memory='mingru', hidden=[150], shared=true}"},
      {"algorithm={kind='ppo', rollout=9, epochs=1}", "env.id=Catch-v0", "env.options.size=20"},
      {"algorithm={kind='dqn', rollout=9, warmup=0, batch=23, dueling=true}", dropout},
      {"algorithm={kind='sac', rollout=9, warmup=0, batch=23}", "env.id=Pendulum-v1"},
      {"algorithm={kind='td3', rollout=9, warmup=0, batch=23, delay=1}", "env.id=Pendulum-v1"},
      {"algorithm={kind='actor_critic', rollout=4, teacher_weight=1, student_weight=1}",
       "env.id=Navigation-v0", "network.hidden=[8]"},
  };
}

/// Everything in the last checkpoint but the times, and the logged metrics but theirs.
struct Outcome {
  Tensors tensors;
  Value::Array metrics;
};

Outcome train(Names assignments, const Names& more) {
  assignments.insert(assignments.end(), {"env.count=5", "run.steps=135", "eval.episodes=0"});
  assignments.insert(assignments.end(), more.begin(), more.end());
  const TemporaryDirectory directory;
  REQUIRE(!run_in(directory.path(), config_with(assignments)).error);
  Outcome outcome{tensors_in(RunDirectory(directory.path()).last(), ""),
                  metrics_in(directory.path())};
  std::erase_if(outcome.tensors, [](const auto& entry) { return entry.first.ends_with(".time"); });
  for (Value& line : outcome.metrics) line.set("seconds", 0);
  return outcome;
}

TEST_CASE("run.threads: the checkpoint and the metrics have the same bits at any number") {
  for (const Names& assignments : cases()) {
    for (const char* setting : {"sync.workers=1", "network.precision=bf16", "sync.workers=2"}) {
      INFO(join(assignments), " ", std::string(setting));
      const Outcome one = train(assignments, {setting, "network.chunk=6"});
      const Outcome three = train(assignments, {setting, "network.chunk=6", "run.threads=3"});
      CHECK(one.tensors == three.tensors);
      CHECK(one.metrics == three.metrics);
    }
  }
}

TEST_CASE("network.chunk: cutting a batch changes its losses and gradient only by rounding") {
  for (const Names& assignments : cases()) {
    INFO(join(assignments));
    const std::string descent = "optimizer={kind='sgd', lr=0.01, clip_norm=1}";
    const Outcome whole = train(assignments, {descent, "network.chunk=999"});
    const Outcome cut = train(assignments, {descent, "network.chunk=4"});
    CHECK(whole.tensors != cut.tensors);
    REQUIRE(whole.metrics.size() == cut.metrics.size());
    CHECK(whole.metrics.back().find("gradient_norm") != nullptr);
    for (std::size_t line = 0; line < whole.metrics.size(); ++line) {
      for (const auto& [name, value] : whole.metrics[line].members()) {
        INFO(name);
        CHECK(cut.metrics[line].at(name).number() == doctest::Approx(value.number()).epsilon(1e-4));
      }
    }
  }
}

TEST_CASE("run.threads: slow environments step on every thread, and a failure in any is reported") {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  Config config = config_with({"run.threads=3", "env.count=3", "run.steps=1e9", "eval.episodes=0"});
  int steps = 0;
  use_script(config, {.on_step = [&](float) {
               std::this_thread::sleep_for(std::chrono::microseconds(200));
               const std::scoped_lock lock(mutex);
               const bool is_new = seen.insert(std::this_thread::get_id()).second;
               if ((is_new && seen.size() == 3) || ++steps == 1000) throw Failure("a broken copy");
             }});
  const RunResult result = run_in(TemporaryDirectory().path(), config);
  CHECK(seen.size() == 3);
  CHECK(result.error.value_or("").find("a broken copy") != std::string::npos);
}

TEST_CASE("thread pool: shards cover a range once, and only large ones are shared out") {
  ThreadPool pool(3);
  for (const std::size_t size : {0, 1, 1000, 40'000, 100'001}) {
    std::vector<int> visits(size + 32);
    std::atomic<std::size_t> shards = 0;
    pool.for_each_shard({16, size}, [&](Range shard) {
      ++shards;
      for (int& count : shard.of(visits)) ++count;
    });
    std::vector<int> expected(size + 32);
    std::ranges::fill(Range{16, size}.of(expected), 1);
    CHECK(visits == expected);
    CHECK(shards == (size > 100'000 ? 3 : size > 1000 ? 2 : 1));
  }
}

}  // namespace
}  // namespace rltrain::testing
