// Training recurrent networks.
#include <cmath>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("recurrence: state resets with each episode in acting, learning and evaluation") {
  for (const char* backend : {"network.backend=fused", "network.backend=torch"}) {
    const std::string layers =
        "network.layers={policy={kind='add',input=['observation','p']}, "
        "p={kind='previous',input='policy'}, "
        "value={kind='add',input=['observation','v']}, v={kind='previous',input='value'}}";
    Config config = config_with(
        {backend, "algorithm={gamma=0, rollout=3, sequence=2, initial_std=1e-5}", "optimizer.lr=0",
         "run.steps=6", "log.every=3", "eval={every=6, episodes=2, count=1}", layers});
    Floats actions;
    use_script(config, {.shortest = 2,
                        .longest = 2,
                        .constant_observation = true,
                        .action = {.low = {-9}, .high = {9}},
                        .on_step = [&](float action) { actions.push_back(action); }});
    const TemporaryDirectory directory;
    REQUIRE(!run_in(directory.path(), config).error);
    REQUIRE(actions.size() == 14 + 4);
    actions.resize(14);  // The last two episodes are the random baseline's.
    check_close(actions, Floats{1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2}, 1e-3);
    // The target is always 1, and the rounds see 1, 2, 1 and 2, 1, 2.
    const Value::Array lines = metrics_in(directory.path());
    CHECK(lines.at(0).at("value_loss").number() == doctest::Approx(1.0 / 3));
    CHECK(lines.at(1).at("value_loss").number() == doctest::Approx(2.0 / 3));
  }
}

TEST_CASE("recurrence: a truncated episode is bootstrapped from its own recurrent state") {
  const std::string layers =
      "network.layers={policy.input='observation', value={kind='add',input=['observation','v']}, "
      "v={kind='previous',input='value'}}";
  Config config = config_with(
      {"algorithm={gamma=1, rollout=3}", "run.steps=3", "log.every=3", "eval.episodes=0", layers});
  use_script(config, {.shortest = 2, .longest = 2, .reward = 0, .constant_observation = true});
  const TemporaryDirectory directory;
  run_in(directory.path(), config);
  // Values 1 and 2 have the target 3, bootstrapped at the time limit. The next value, 1, has the
  // target 2, bootstrapped at the end of the rollout.
  CHECK(metrics_in(directory.path()).at(0).at("value_loss").number() ==
        doctest::Approx((4 + 1 + 1) / 3.0));
}

TEST_CASE("ppo: the first ratio is 1 with recurrence and dropout, under every sync kind") {
  for (const Kind& sync : sync_kinds().kinds) {
    for (const char* rollout : {"algorithm.rollout=23", "algorithm.rollout_episodes=2"}) {
      INFO(sync.name, " ", std::string(rollout));
      const std::string layers =
          "network.layers={a={kind='lstm',input='observation',size=9}, "
          "b={kind='dropout',input='a',rate=0.5}, "
          "c={kind='gru',input='b',size=5}, d={kind='mingru',input='c'}, "
          "policy={input='d',gain=2}, value.input='b'}";
      Config config =
          config_with({"algorithm={kind='ppo', epochs=1, minibatch=9999, sequence=5}", rollout,
                       "sync.kind=" + sync.name, "sync.workers=2", "env.count=3",
                       "optimizer.lr=0.03", "run.steps=2000", "eval.episodes=0", layers});
      if (config.sync->has_actors()) config.sync->max_lag = 0;
      const TemporaryDirectory directory;
      REQUIRE(!run_in(directory.path(), config).error);
      for (const Value& line : metrics_in(directory.path()))
        CHECK(std::abs(line.at("approx_kl").number()) < 1e-7);
    }
  }
}

}  // namespace
}  // namespace rltrain::testing
