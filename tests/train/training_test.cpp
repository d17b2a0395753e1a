#include "support/training.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "train/collect/collector.hpp"
#include "train/eval/criterion.hpp"
#include "train/eval/evaluator.hpp"
#include "train/loop/worker.hpp"
#include "train/run/initial_weights.hpp"
#include "train/setup/memory_estimate.hpp"

namespace rltrain::testing {
namespace {

Capabilities capabilities_of(const Kind& algorithm) {
  return static_cast<const AlgorithmOptions&>(*algorithm.make()).capabilities();
}

bool needs_reals(const Kind& algorithm) {
  return capabilities_of(algorithm).actions == Capabilities::Actions::bounded_reals;
}

TEST_CASE("training: every algorithm and sync kind bootstraps through a time limit") {
  const std::map<std::string, std::pair<std::string, std::string>> heads_and_keys{
      {"actor_critic", {"value", "algorithm={}"}},
      {"ppo", {"value", "algorithm={}"}},
      {"dqn", {"q", "algorithm={target_every=1, huber=99, updates=3}"}},
      {"sac",
       {"q1", "algorithm={tau=1, batch=16, updates=3, temperature=0, learn_temperature=false}"}},
      {"td3", {"q2", "algorithm={tau=1, batch=16, updates=3}"}}};
  for (const Kind& algorithm : algorithm_kinds().kinds) {
    // An algorithm that learns a value joins this test by naming that head above.
    if (!heads_and_keys.contains(algorithm.name)) continue;
    const auto [head, keys] = heads_and_keys.at(algorithm.name);
    for (const Kind& sync : sync_kinds().kinds) {
      INFO(algorithm.name, " ", sync.name);
      Config config = config_with(
          {"algorithm.kind=" + algorithm.name, keys, "sync.kind=" + sync.name, "sync.workers=2",
           "algorithm.gamma=0.9", "algorithm.rollout=7", "network.hidden=[]", "optimizer.kind=sgd",
           "optimizer.lr=0.1", "optimizer.clip_norm=0", "run.steps=7000", "eval.episodes=0"});
      use_script(config, {.constant_observation = true,
                          .action = needs_reals(algorithm) ? ActionPart{.low = {-1}, .high = {1}}
                                                           : ActionPart{.choices = 2}});
      const TemporaryDirectory directory;
      REQUIRE(!run_in(directory.path(), config).error);
      const Plan plan = make_plan(config);
      const Weights weights =
          load_weights(plan, read_checkpoint(RunDirectory(directory.path()).last()));
      const float one = 1;
      const auto critic = plan.policy().architecture.make_network({head});
      for (const float value :
           critic->forward({weights.policy().parameters}, {{&one, 1, 1}, {&one, 1, 1}})[0].flat())
        CHECK(value == doctest::Approx(10).epsilon(1e-3));
    }
  }
}

TEST_CASE("collector: no transition spans a reset, however unequal the episode lengths") {
  Config config = config_with({"algorithm.rollout_episodes=3", "env.count=4"});
  use_script(config, {.shortest = 1, .longest = 9});
  const Plan plan = make_plan(config);
  SyncFixture fixture(plan);
  Heartbeat heartbeat;
  PhaseClock clock;
  Recorder recorder;
  Collector collector(plan, 0, {0, heartbeat, clock}, recorder);
  for (int round = 0; round < 3; ++round) {
    collect_round(collector, fixture.sync(0), Preprocessor({}));
    const Rollout& rollout = collector.rollout(0);
    for (std::size_t env_index = 0; env_index < 4; ++env_index) {
      std::size_t episodes = 0;
      CHECK(rollout.observation(0, env_index)[0] == 0);
      for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t) {
        CHECK(rollout.next_observation(t, env_index)[0] ==
              rollout.observation(t, env_index)[0] + 1);
        episodes += rollout.done(t, env_index) == DoneType::none ? 0 : 1;
      }
      CHECK(episodes == 3);
    }
  }
}

TEST_CASE("training: actions are clipped, and PPO's first ratio is 1 while normalisers change") {
  Config config = config_with({"algorithm.kind=ppo", "algorithm.epochs=1", "algorithm.rollout=50",
                               "algorithm.initial_std=3", "env.normalize_observations=true",
                               "optimizer.lr=0.05", "run.steps=500"});
  float largest = 0;
  use_script(config,
             {.longest = 30, .action = {.low = {-1}, .high = {1}}, .on_step = [&](float action) {
                largest = std::max(largest, std::abs(action));
              }});
  const TemporaryDirectory directory;
  run_in(directory.path(), config);
  CHECK(largest == 1);
  for (const Value& line : metrics_in(directory.path()))
    CHECK(std::abs(line.at("approx_kl").number()) < 1e-7);
}

TEST_CASE("training: a discrete space's start applies in warm-up, training and evaluation") {
  for (const char* kind : {"algorithm.kind=actor_critic", "algorithm.kind=dqn"}) {
    Config config = config_with({kind, "run.steps=200"});
    std::set<float> actions;
    use_script(config, {.action = {.choices = 2, .start = 10},
                        .on_step = [&](float action) { actions.insert(action); }});
    run_in(TemporaryDirectory().path(), config);
    CHECK(actions == std::set<float>{10, 11});
  }
}

TEST_CASE("metrics: episode returns are unnormalised, and absent until an episode ends") {
  Config config =
      config_with({"env.reward_clip=1", "env.reward_scale=0.1", "env.normalize_rewards=true",
                   "algorithm.rollout=2", "run.steps=4", "log.every=2"});
  use_script(config, {.shortest = 3, .longest = 3, .reward = 5});
  const TemporaryDirectory directory;
  CHECK(*run_in(directory.path(), config).results.find_path("best.holdout.return") == 15);
  const Value::Array lines = metrics_in(directory.path());
  CHECK(lines.at(0).find("episode_return") == nullptr);
  CHECK(lines.at(1).at("episode_return") == 15);
}

TEST_CASE("event schedule: an event is due at the first round past each multiple of its interval") {
  const Value results =
      run_in(TemporaryDirectory().path(),
             config_with({"algorithm.rollout=32", "eval.every=100", "run.steps=400"}))
          .results;
  std::vector<std::int64_t> steps;
  for (const Value& evaluation : results.at("evaluations").items())
    steps.push_back(evaluation.at("step").integer());
  CHECK(steps == std::vector<std::int64_t>{128, 224, 320, 416});
}

TEST_CASE("training: evaluating, logging and saving do not change the weights") {
  for (const char* sync : {"sync.workers=3", "sync.kind=hogwild"}) {
    std::optional<Tensors> first;
    for (const Names& event_keys :
         {Names{"eval.episodes=0"}, Names{"eval.every=150", "log.every=1"},
          Names{"eval.every=2000", "checkpoint.seconds=0.001"}}) {
      Names assignments{sync, "run.steps=3000", "env.normalize_observations=true",
                        "env.normalize_rewards=true", "eval.mode=sample"};
      assignments.insert(assignments.end(), event_keys.begin(), event_keys.end());
      const TemporaryDirectory directory;
      run_in(directory.path(), config_with(assignments));
      const Tensors tensors = tensors_in(RunDirectory(directory.path()).last());
      if (!first) first = tensors;
      CHECK(tensors == *first);
    }
  }
}

TEST_CASE("evaluator: an episode's return does not depend on eval.count") {
  const auto returns_on = [](const std::string& num_envs, std::string_view split) {
    const Plan plan =
        make_plan(config_with({"eval.episodes=7", "eval.mode=sample", "eval.count=" + num_envs}));
    Log log(Log::Console::off);
    Heartbeat heartbeat;
    const auto evaluator = std::make_unique<Evaluator>(plan, split, heartbeat);
    return evaluator->score(initial_weights(plan, log), evaluator->default_request(split)).returns;
  };
  const std::vector<double> returns = returns_on("10", default_split);
  CHECK(std::set(returns.begin(), returns.end()).size() > 3);
  for (const char* num_envs : {"1", "3", "8"})
    CHECK(returns_on(num_envs, default_split) == returns);
  CHECK(returns_on("10", holdout_split) != returns);
}

/// Records the first observation after every seeded reset.
class ResetRecordingOptions final : public EnvOptions {
 public:
  ResetRecordingOptions(std::shared_ptr<EnvOptions> inner, Floats& starts)
      : inner_(std::move(inner)), starts_(starts) {
    count = inner_->count;
  }

 private:
  struct ResetRecorder final : Wrapper {
    ResetRecorder(std::unique_ptr<Environment> inner, Floats& starts)
        : Wrapper(std::move(inner)), starts(starts) {}
    void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
      Wrapper::reset(env_index, seed, step);
      starts.push_back(step.observations.row(env_index)[0]);
    }
    Floats& starts;
  };

  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override {
    return std::make_unique<ResetRecorder>(inner_->create(request), starts_);
  }
  void declare_source(Fields&) override {}
  std::shared_ptr<EnvOptions> inner_;
  Floats& starts_;
};

TEST_CASE("seeding: no two runs, workers, environments or splits share an episode") {
  std::set<float> distinct;
  for (const char* seed : {"run.seed=1", "run.seed=2"}) {
    Floats starts;
    Config config =
        config_with({seed, "sync.workers=2", "env.count=4", "run.steps=1", "eval.episodes=8"});
    config.env = config.splits.begin()->second =
        std::make_shared<ResetRecordingOptions>(config.env, starts);
    run_in(TemporaryDirectory().path(), config);
    // Eight each for training, validation and holdout. Then random play repeats held-out ones.
    REQUIRE(starts.size() > 24);
    CHECK(std::equal(starts.begin() + 24, starts.end(), starts.begin() + 16));
    distinct.insert(starts.begin(), starts.begin() + 24);
  }
  CHECK(distinct.size() == 48);
}

TEST_CASE("criterion: NaN never wins; ties go to the higher return, then the later step") {
  std::vector<Evaluation> evaluations;
  for (const double score : {std::nan(""), -5.0, -3.0, -3.0}) {
    evaluations.push_back({std::ssize(evaluations) + 1, 0, "validation",
                           Value::table({{"return", score}, {"length", 1}})});
  }
  CHECK(Criterion{"validation", "return", Goal::max}.rank(evaluations).front().step == 4);
  CHECK(Criterion{"validation", "return", Goal::min}.rank(evaluations).front().step == 2);
  evaluations[1].metrics.set("return", 9);
  CHECK(Criterion{"validation", "length", Goal::max}.rank(evaluations).front().step == 2);
}

TEST_CASE("worker: a round allocates nothing in the steady state") {
  for (const Kind& algorithm : algorithm_kinds().kinds) {
    for (const char* sync : {"sync.kind=barrier", "sync.kind=hogwild", "network.memory=lstm"}) {
      if (sync == std::string("network.memory=lstm") && !capabilities_of(algorithm).memory)
        continue;
      // Its learner is an off-policy one, and its source does nothing.
      if (capabilities_of(algorithm).needs_data) continue;
      const Plan plan = make_plan(
          config_with({"algorithm.kind=" + algorithm.name, sync,
                       capabilities_of(algorithm).actions == Capabilities::Actions::one_discrete
                           ? "env.id=MountainCar-v0"
                           : "env.id=Pendulum-v1",
                       algorithm.name == "td7"
                           ? "algorithm={rollout=30, warmup=100, target_every=7, embedding=8}"
                           : "algorithm.rollout=30",
                       "network={hidden=[16, 16], chunk=128}", "env.count=3",
                       "env.normalize_observations=true"}));
      SyncFixture fixture(plan);
      Requests requests;
      Worker worker(plan, fixture.models, {&fixture.group, 1}, 0, 0,
                    [&](WorkerContext context, Recorder& recorder) {
                      return std::make_unique<Collector>(plan, 0, context, recorder);
                    });
      for (int round = 0; round < 20; ++round) worker.run_round(requests);
      const std::size_t before = allocations();
      for (int round = 0; round < 20; ++round) worker.run_round(requests);
      CHECK(allocations() == before);
      CHECK(before > 0);
    }
  }
}

TEST_CASE("memory estimate: a config that is too large is refused, naming the most costly key") {
  for (const std::string key : {"env.count", "algorithm.rollout"}) {
    check_error([&] { require_memory(make_plan(config_with({key + "=1e7"})), 1e9); },
                "'" + key + "' is too large");
  }
  check_error([] { require_memory(make_plan(config_with({"network.hidden=[1e8, 1e8]"})), 1e9); },
              "'network.hidden' is too large");
  check_error([] { require_memory(make_plan(config_with({"eval.episodes=1e8"})), 1e9); },
              "'eval.episodes' is too large");
  require_memory(make_plan(config_with({})), 1e7);
}

}  // namespace
}  // namespace rltrain::testing
