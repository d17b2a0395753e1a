#include <doctest/doctest.h>

#include <cmath>

#include "metrics/elo.hpp"
#include "support/support.hpp"
#include "support/training.hpp"
#include "train/collect/collector.hpp"
#include "train/collect/matchmaker.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("Elo: a performance rating expects the points that were earned") {
  const auto rating = [](std::vector<Match> matches) { return performance_rating(matches); };
  CHECK(rating({{100, 10, 5}}) == doctest::Approx(100));
  CHECK(rating({{0, 11, 10}}) == doctest::Approx(400));
  CHECK(rating({{-50, 101, 1}}) == doctest::Approx(-850));
  // 10/11 of the points against the weaker, and 1/11 against the stronger.
  CHECK(rating({{200, 11, 7}, {1000, 11, 4}}) == doctest::Approx(600));
}

TEST_CASE("pool: it adds the model when due, rates it by the games since, and drops the oldest") {
  const Plan plan =
      make_plan(config_with({"env.id=TicTacToe-v0", "self_play={pool=2, every=100}"}));
  SyncFixture fixture(plan);
  Heartbeat heartbeat;
  OpponentPool pool(plan, fixture.model);
  const auto update = [&](std::int64_t step) {
    fixture.model.parameters.host[0] = static_cast<float>(step);
    pool.update(step, *fixture.communicator, heartbeat);
  };
  const auto play = [&](std::int64_t member, int games, double lead) {
    for (int game = 0; game < games; ++game) pool.record_game(member, lead);
  };

  play(0, 5, 1);
  update(99);
  CHECK(pool.members().size() == 1);
  CHECK(pool.rating() == 0);
  play(0, 4, 0.1);
  play(0, 1, 0);
  update(130);  // With the imagined draw, 10 points in 11 games.
  CHECK(*pool.rating() == doctest::Approx(400));

  play(1, 9, -1);
  play(1, 1, 0);
  update(199);
  update(200);
  CHECK(std::abs(*pool.rating()) < 1e-6);
  REQUIRE(pool.members().size() == 2);
  CHECK(pool.members()[0].weights.parameters[0] == 200);
  CHECK(pool.members()[1].weights.parameters[0] == 130);

  play(0, 50, 1);  // Against a member that has left.
  update(300);
  CHECK(std::abs(*pool.rating()) < 1e-6);
}

TEST_CASE("self-play: the learner's rollout has its own moves, and none of the pool's") {
  for (const auto& [latest, share] : {std::pair{"0", 0.5}, {"0.5", 0.75}, {"1", 1.0}}) {
    const Plan plan = make_plan(
        config_with({"env.id=ConnectFour-v0", "env.count=8", "algorithm.rollout_episodes=50",
                     std::string("self_play.latest=") + latest}));
    SyncFixture fixture(plan);
    Heartbeat heartbeat;
    PhaseClock clock;
    Recorder recorder;
    OpponentPool pool(plan, fixture.model);
    Collector collector(plan, 0, {0, heartbeat, clock}, recorder,
                        [&](Runner& runner, Seed, WorkerContext worker, Recorder&) {
                          return std::make_unique<Matchmaker>(plan, pool, runner, worker.threads);
                        });
    const Preprocessor preprocessor({});
    const LivePolicy policy{fixture.sync(0).parameters(), preprocessor};
    const auto steps =
        static_cast<double>(collector.collect({{&policy, 1}, fixture.sync(0).progress()}));
    const Rollout& rollout = collector.rollout(0);
    CHECK(std::abs(static_cast<double>(rollout.step_count()) / steps - share) < 0.05);

    // The games against itself add up to 0, so all that the learner has earned is from the pool.
    double earned = 0;
    for (std::size_t seat = 0; seat < rollout.num_envs(); ++seat) {
      CHECK(rollout.lengths[seat] > 0);
      for (std::size_t t = 0; t < rollout.lengths[seat]; ++t) earned += rollout.reward(t, seat);
    }
    pool.update(1, *fixture.communicator, heartbeat);
    const OpponentPool::Member& member = pool.members().front();
    CHECK(member.half_points - member.games == earned);
    CHECK(std::abs(static_cast<double>(member.games) / 400 - 2 * (1 - share)) < 0.1);
  }
}

}  // namespace
}  // namespace rltrain::testing
