#include <fmt/format.h>

#include <cstdlib>
#include <future>

#include "base/os/replace_file.hpp"
#include "store/dataset/writer.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using namespace std::chrono_literals;

/// Writes a few episodes that fit a Script with this action.
void write_data(const Path& path, const ActionPart& action) {
  DatasetWriter writer({{{"observation", {1}}}, {action}}, scratch_file_for(path));
  for (std::size_t step = 0; step < 12; ++step) {
    const Floats now{static_cast<float>(step % 4)}, next{now[0] + 1};
    writer.add(step / 4, {now, step % 4 == 0, Floats{1}, 1,
                          step % 4 == 3 ? DoneType::terminated : DoneType::none, next});
  }
  replace_file(path, writer.content(Value::table()).to_string());
}

/// A run of any algorithm, on any kind of task, under any strategy, with awkward sizes.
class RandomRun {
 public:
  RandomRun(std::uint64_t number, const Path& data) : random_(Seed(number)) {
    set("run.seed", from(0, 9999));
    set("env.count", from(1, 3));
    set("env.normalize_observations", sometimes());
    draw_algorithm();
    draw_sync();
    draw_task(data);
    if (crashes) script = at_step(static_cast<std::int64_t>(from(1, 600)), crash);
    script.shortest = 1;
    script.longest = from(1, 40);
    script.done = sometimes() ? DoneType::terminated : DoneType::truncated;
    if (has_real_actions_) script.action = {.low = {-1}, .high = {1}};
    if (has_data_) write_data(data, script.action);
  }

 private:
  Random random_;
  std::string algorithm_, sync_;
  bool has_real_actions_ = false, has_replay_ = false, has_data_ = false;
  bool has_fixed_rollout_ = sometimes();

 public:
  Names assignments{"network.hidden=[5]", "run.steps=600", "eval.every=250", "eval.episodes=2",
                    "optimizer.lr=0.02"};
  bool crashes = random_.below(4) == 0;
  bool is_scripted = true;
  Script script;

 private:
  std::size_t from(std::size_t low, std::size_t high) {
    return low + random_.below(high - low + 1);
  }
  bool sometimes() { return random_.below(2) == 0; }
  void set(std::string_view key, const auto& value) {
    assignments.push_back(fmt::format("{}={}", key, value));
  }

  void draw_task(const Path& data) {
    const bool has_hindsight = algorithm_ == "dqn" && sometimes();
    if (!has_hindsight && algorithm_ != "td7" && random_.below(3) == 0)
      set("network", sometimes() ? "{memory='gru', memory_size=3}"
                                 : "{memory='mingru', memory_size=3, shared=true}");
    if (has_hindsight) {
      set("env", "{id='BitFlip-v0', options.bits=3}");
      set("algorithm.hindsight", from(1, 4));
      is_scripted = false;
    } else if (!has_real_actions_ && random_.below(3) == 0) {
      draw_game();
      is_scripted = false;
    } else if (has_replay_ && sometimes()) {
      has_data_ = true;
      const bool is_offline = sync_ != "actor_learner" && sometimes();
      set("data",
          fmt::format("{{path='{}', use='{}'}}", data.string(), is_offline ? "only" : "prefill"));
      crashes &= !is_offline;
    }
    crashes &= is_scripted;
  }

  void draw_game() {
    set("env.id", "TicTacToe-v0");
    if (sometimes()) set("env.time_limit", from(1, 9));
    if (sometimes()) set("env.frame_stack", 2);
    if (sometimes()) {
      set("self_play", "{pool=2, every=150}");
    } else if (sometimes()) {
      set("agents.policies", "{first=['player_1'], second=['player_2']}");
    }
  }

  void draw_algorithm() {
    const Names kinds{"ppo", "ppo", "ppo", "actor_critic", "pqn", "dqn", "sac", "td3", "td7"};
    const std::string& kind = algorithm_ = kinds[random_.below(kinds.size())];
    set("algorithm.kind", kind);
    has_real_actions_ = kind == "sac" || kind.starts_with("td");
    has_fixed_rollout_ ? set("algorithm.rollout", from(1, 20))
                       : set("algorithm.rollout_episodes", from(1, 2));
    if (kind == "ppo" || kind == "pqn") {
      set("algorithm.minibatch", 2 * from(0, 8) + 1);
      set("algorithm.epochs", from(1, 3));
    } else if (kind != "actor_critic") {
      has_replay_ = true;
      set("algorithm.batch", from(1, 9));
      set("algorithm.replay", from(150, 999));
      set("algorithm.warmup", from(0, 100));
      set("algorithm.updates", from(1, 3));
    }
    if (kind == "td7") set("algorithm.embedding", 4);
    if (has_replay_ && kind != "td7" && sometimes()) set("algorithm.bins", from(2, 20));
    if (kind == "ppo" || kind == "actor_critic") set("algorithm.vtrace", sometimes());
    if (kind == "ppo" && sometimes()) set("algorithm.target_kl", random_.uniform(1e-5, 1e-2));
  }

  void draw_sync() {
    const std::vector<Kind>& kinds = sync_kinds().kinds;
    const std::string& kind = sync_ = kinds[random_.below(kinds.size())].name;
    set("sync.kind", kind);
    set("sync.workers", from(1, 8));
    if (random_.below(4) == 0) {
      set("run.threads", 2);
      set("network.chunk", from(2, 9));
    }
    if (kind == "actor_learner" && has_fixed_rollout_) set("sync.max_lag", from(0, 99));
    if ((kind == "barrier" || kind == "allreduce") && sometimes()) {
      set("sync.preempt", random_.uniform(0.1, 1));
      set("sync.preempt_min", random_.uniform(0, 0.5));
    }
  }
};

// RLTRAIN_STRESS_RUNS asks for more than this quick sample.
TEST_CASE("training: random runs never hang") {
  const char* wanted = std::getenv("RLTRAIN_STRESS_RUNS");
  const std::uint64_t runs = wanted != nullptr ? std::stoull(wanted) : 150;
  for (std::uint64_t number = 0; number < runs; ++number) {
    const TemporaryDirectory data;
    const RandomRun run(number, data.path() / "data.safetensors");
    INFO("run ", number, ": ", join(run.assignments, " "));
    Config config = config_with(run.assignments);
    if (run.is_scripted) use_script(config, run.script);

    const TemporaryDirectory directory;
    auto running = std::async(std::launch::async, [&] { return run_in(directory.path(), config); });
    if (running.wait_for(120s) != std::future_status::ready) {
      FAIL_CHECK("the run hangs");
      std::abort();
    }
    const RunResult result = running.get();
    // Actors run ahead, so the crash may come in a round that the run never needs.
    if (run.crashes && (result.error || !config.sync->has_actors())) {
      check_failed(result, directory.path(), "the script crashed");
      continue;
    }
    REQUIRE(result.error.value_or("").empty());
    std::int64_t steps = 0;
    const Value::Array& workers = result.results.at("workers").items();
    for (const Value& worker : workers) {
      steps += worker.at("steps").integer();
      if (config.sync->is_lock_step()) CHECK(worker.at("updates") == result.results.at("updates"));
    }
    CHECK(result.results.at("steps") == steps);
    CHECK(steps >= 600);
  }
}

}  // namespace
}  // namespace rltrain::testing
