#include <future>

#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// Resolves each text as a file, over one that names an environment.
Config resolve_texts(const Names& texts, const Names& assignments = {}) {
  const TemporaryDirectory directory;
  std::vector<Path> files{directory.write("base.toml", "env.id = 'CartPole-v1'")};
  for (const std::string& text : texts)
    files.push_back(directory.write(std::to_string(files.size()) + ".toml", text));
  Layers layers = load_layers(files);
  layers.push_back(parse_assignments(assignments));
  return resolve_config(layers);
}

TEST_CASE("config: later layers win; tables merge and arrays replace") {
  const Config config = resolve_texts({"run = { seed = 2, steps = 7 }\nnetwork.hidden = [1, 2, 3]",
                                       "run.seed = 3\nnetwork.hidden = [4]"},
                                      {"run.seed=5"});
  CHECK(config.run.seed == 5);
  CHECK(config.run.steps == 7);
  CHECK(config.network.hidden == std::vector<std::size_t>{4});
  CHECK(describe(config.resolved.find_path("run.seed")->origin) == "--set run.seed=5");
  CHECK(describe(config.resolved.find_path("network.hidden")->origin).ends_with("2.toml:2"));
  CHECK(describe(config.resolved.find_path("optimizer.lr")->origin) == "default for actor_critic");
}

TEST_CASE("config: each algorithm brings its own defaults") {
  CHECK(config_with({}).optimizer->kind == "rmsprop");
  const Config ppo = config_with({"algorithm.kind=ppo"});
  CHECK(ppo.optimizer->kind == "adam");
  CHECK(ppo.algorithm->rollout == 2048);
}

TEST_CASE("config: unset returns a key to its default") {
  const Config config = resolve_texts({"eval.target = 1\noptimizer.lr = 1",
                                       "unset = ['eval.target', 'optimizer.lr', 'run.seconds']"});
  CHECK(!config.eval.target);
  CHECK(config.optimizer->lr.from == 7e-4);
  check_error([] { resolve_texts({"unset = ['eval.targte']"}); }, "did you mean 'eval.target'?");
}

TEST_CASE("config: changing a kind drops other kinds' inherited keys, but still reports typos") {
  const Config config = resolve_texts({"sync = { kind = 'barrier', preempt = 0.5, workers = 3 }"},
                                      {"sync.kind=hogwild"});
  CHECK(config.sync->workers == 3);
  CHECK(config.resolved.find_path("sync.preempt") == nullptr);
  check_error([] { resolve_texts({"sync.wrokers = 3"}, {"sync.kind=hogwild"}); },
              "did you mean 'workers'?");
  check_error([] { config_with({"sync.kind=hogwild", "sync.preempt=0.5"}); },
              "it belongs to barrier, allreduce");
}

TEST_CASE("config: changing env.id drops the inherited env.options, with a notice") {
  const Config changed = resolve_texts({"env.options.length = 2"}, {"env.id=Pendulum-v1"});
  CHECK(changed.notices ==
        Names{"--set env.id=Pendulum-v1 changes env.id, so the inherited env.options are dropped"});
  const Config same = resolve_texts({"env.options.length = 2"}, {"env.id=cartpole-v1"});
  CHECK(same.resolved.find_path("env.options.length")->number() == 2);
}

TEST_CASE("config: exclusive keys override each other across layers, and clash within one") {
  const Config config = resolve_texts({"algorithm.rollout = 9"}, {"algorithm.rollout_episodes=2"});
  CHECK(!config.algorithm->rollout);
  CHECK(!resolve_texts({"network.layers.policy.input = 'observation'"}, {"network.hidden=[3]"})
             .network.layers);
  check_error([] { config_with({"algorithm.rollout=1", "algorithm.rollout_episodes=1"}); },
              "cannot both be set");
}

TEST_CASE("config: errors in extended files give the file and line, and cycles are listed") {
  const TemporaryDirectory directory;
  const Path deep =
      directory.write("sub/c.toml", "env.id = 'CartPole-v1'\n[optimizer]\nlearning_rate = 3e-4\n");
  directory.write("sub/b.toml", "extends = 'c.toml'");
  const Path top = directory.write("a.toml", "extends = ['sub/b.toml']");
  CHECK(error_of([&] { resolve_config(load_layers({top})); }) ==
        deep.string() +
            ":3:1: unknown key 'optimizer.learning_rate'\n"
            "  3 | learning_rate = 3e-4\n"
            "    | ^ did you mean 'lr'? `rltrain list` shows every key");
  directory.write("sub/c.toml", "extends = '../a.toml'");
  check_error([&] { load_layers({top}); }, "cycle: " + top.string() + " -> ");
}

TEST_CASE("config: a file extended twice is loaded once") {
  const TemporaryDirectory directory;
  directory.write("base.toml", "env.id = 'CartPole-v1'\nrun.seed = 1");
  directory.write("left.toml", "extends = 'base.toml'\nrun.seed = 2");
  directory.write("right.toml", "extends = 'base.toml'\nrun.steps = 3");
  CHECK(resolve_config(
            load_layers({directory.write("top.toml", "extends = ['left.toml', 'right.toml']")}))
            .run.seed == 2);
}

TEST_CASE("config: a path is relative to its file, or in --set to the working directory") {
  const TemporaryDirectory directory;
  const Path file =
      directory.write("sub/a.toml", "env.id = 'CartPole-v1'\nrun.init_from = '../x.safetensors'");
  CHECK(resolve_config(load_layers({file})).run.init_from == directory.path() / "x.safetensors");
  CHECK(config_with({"run.init_from=a#b/x"}).run.init_from ==
        std::filesystem::current_path() / "a#b/x");
}

TEST_CASE("config: resolving is idempotent, and writes no derived values") {
  const Config first = config_with(
      {"algorithm.kind=PPO", "optimizer.lr={from=1e-3,to=0}", "optimizer.groups.critic.kind=SGD",
       "eval.splits.long.options.length=2", "network.layers.policy.input=observation"});
  const std::string text = to_toml(first.resolved);
  CHECK(to_toml(resolve_config({saved_layer(text, "saved")}).resolved) == text);
  CHECK(first.resolved.find_path("optimizer.lr.over") == nullptr);
  CHECK(first.resolved.find_path("eval.every") == nullptr);
  CHECK(first.optimizer_groups.at("critic")->kind == "sgd");
  CHECK(first.optimizer_groups.at("critic")->lr.from == 1e-3);
}

TEST_CASE("config: a schedule with its own start inherits no jumps, and with jumps no ramp") {
  const auto layered = [](const std::string& first, const std::string& second) {
    return resolve_config(
        {parse_assignments({"env.id=CartPole-v1", first}), parse_assignments({second})});
  };
  const auto lr_at = [](std::int64_t step, const Config& config, bool of_critic = false) {
    const auto& optimizer = of_critic ? config.optimizer_groups.at("critic") : config.optimizer;
    return optimizer->lr.at({step, 100});
  };
  const std::string ramp = "lr={from=1,to=0}", jumps = "lr={from=2,then=[[80,3]]}";
  const std::string own = "optimizer.", critic = "optimizer.groups.critic.";
  for (const std::string& later : {own, critic}) {
    INFO(later);
    const bool of_critic = later == critic;
    CHECK(lr_at(50, layered(own + ramp, later + jumps), of_critic) == 2);
    CHECK(lr_at(100, layered(own + jumps, later + ramp), of_critic) == 0);
    // Parts of a schedule still merge.
    CHECK(lr_at(50, layered(own + ramp, later + "lr.from=4"), of_critic) == 2);
    CHECK(lr_at(50, layered(own + ramp, later + "lr.then=[[80,3]]"), of_critic) == 0.5);
  }
  CHECK(lr_at(50, layered("algorithm.kind=pqn", own + jumps)) == 2);  // Its default ramps.
  const Config entropy =
      layered("algorithm.entropy={from=1,to=0}", "algorithm.entropy={from=1,then=[[8,3]]}");
  CHECK(entropy.resolved.find_path("algorithm.entropy.to") == nullptr);
}

TEST_CASE("config: concurrent resolutions are independent") {
  const auto text_of = [](const char* assignment) {
    return to_toml(config_with({assignment}).resolved);
  };
  const std::string plain = text_of("run.seed=1");
  const std::string changed = text_of("env.options.gravity=1");
  for (int i = 0; i < 20; ++i) {
    auto other = std::async(std::launch::async, text_of, "env.options.gravity=1");
    CHECK(text_of("run.seed=1") == plain);
    CHECK(other.get() == changed);
  }
}

TEST_CASE("config: integers accept 1e6 and '10', and invalid numbers are rejected") {
  CHECK(resolve_texts({"run.steps = 1e6"}).run.steps == 1'000'000);
  CHECK(resolve_texts({"run.steps = 3e9"}).run.steps == 3'000'000'000);
  CHECK(resolve_texts({"run.steps = '10'"}).run.steps == 10);
  for (const std::string bad : {"2.5", "-1", "true", "1e30", "'ten'", "[1]", "inf"}) {
    check_error([&] { resolve_texts({"\nrun.steps = " + bad}); },
                "1.toml:2:13: 'run.steps' must be");
  }
  check_error([] { resolve_texts({"optimizer.lr = nan"}); },
              "'optimizer.lr' must be a finite number");
  check_error([] { config_with({"optimizer.lr={from=1,to=-1}"}); },
              "'optimizer.lr.to' must be at least 0");
  check_error([] { config_with({"steps=5"}); }, "there is 'run.steps'");
}

TEST_CASE("config: UTF-8, UTF-16, Latin-1 comments and any line ends load alike") {
  const std::string clean = "# caf\u00e9\n[run]\nseed = 7\n";
  const std::string latin = "# caf\xe9\r\n[run]\r\nseed = 7\r\n";
  std::string little = "\xff\xfe", big = "\xfe\xff";
  for (const char letter : latin) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  for (const std::string& text : {clean, "\ufeff" + clean, latin, little, big, little.substr(2),
                                  std::string("[run]\rseed = 7")}) {
    CHECK(resolve_texts({text}).run.seed == 7);
  }
}

TEST_CASE("config: an invalid file is rejected with its likely cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"env.id = \u201cCartPole-v1\u201d", "1.toml:1:10: a curly quote"},
      {"env.id = \"CartPole-v1\u201d\n", "a curly quote"},
      {"run.seed\u00a0= 1", "a no-break space"},
      {"algorithm.gamma = 0,99", "decimal comma"},
      {"```toml\nrun.seed = 1\n```", "code fence"},
      {"# nothing\n", "is empty"},
      {"\u00e9 = 1", "only in a string or a comment"},
      {"a = 1\u00b0", "only in a string or a comment"},
      {"algorithm = 'ppo'", "write algorithm.kind = \"ppo\""},
      {"run.seed = 1'\u0448'", "not valid TOML"},
      {"[.run]", "1.toml:1:2: not valid TOML"},
      {"network.hidden = [}]", "1.toml:1:19: not valid TOML"},
      {"env.id = CartPole-v1", "a string needs quotes"},
      {"log.tensorboard = False", "lower case"},
      {"run.seed = 2026-01-01", "a date"}};
  for (const auto& test : cases) check_error([&] { resolve_texts({test.first}); }, test.second);
}

TEST_CASE("Schedule: ramps linearly with the step, then stays constant") {
  const Schedule epsilon{.from = 1, .to = 0.05, .over = 500};
  CHECK(epsilon.at({400, 10'000}) == doctest::Approx(0.24));
  CHECK(epsilon.at({900, 10'000}) == doctest::Approx(0.05));
  CHECK(Schedule{.from = 2, .to = 0}.at({25, 100}) == doctest::Approx(1.5));
}

TEST_CASE("Schedule: half_at divides the ramp's distance from its end by a square root") {
  const Schedule rate{.from = 9, .to = 1, .half_at = 10};
  CHECK(rate.at({0, 100}) == 9);
  CHECK(rate.at({10, 1'000'000'000}) == doctest::Approx(1 + 8.0 / 2));
  CHECK(rate.at({50, 100}) == doctest::Approx(1 + 4.0 / 4));
  CHECK(rate.at({100, 100}) == 1);
}

}  // namespace
}  // namespace rltrain::testing
