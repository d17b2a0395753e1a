#include <array>
#include <cmath>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// Plain SGD at 0.1 on a small network, with one observed column.
Plan plan_for(const std::string& kind, std::size_t workers, Names more = {}) {
  more.insert(more.begin(), {"sync.kind=" + kind, "sync.workers=" + std::to_string(workers),
                             "optimizer.kind=sgd", "optimizer.lr=0.1", "optimizer.clip_norm=0",
                             "network.hidden=[9]", "env.normalize_observations=true"});
  Config config = config_with(more);
  use_script(config, {});
  return make_plan(config);
}

double deliver(Sync& sync, float gradient, std::size_t samples = 1) {
  return sync.apply(0, Floats(sync.parameters().values.size(), gradient), samples);
}

void check_moved(const Floats& start, std::span<const float> now, float distance) {
  Floats expected = start;
  for (float& value : expected) value += distance;
  check_close(now, expected);
}

TEST_CASE("asynchronous gradients neither pile up nor overwrite each other") {
  for (const char* kind : {"hogwild", "locked"}) {
    const Plan plan = plan_for(kind, 2);
    Team team(plan);
    const Floats start = team.model.parameters;
    deliver(team.sync(0), 1);
    deliver(team.sync(1), 2);
    deliver(team.sync(0), 3);
    check_moved(start, team.model.parameters, -0.6F);
    check_moved(start, team.sync(1).parameters().values, -0.3F);
    team.sync(1).refresh();
    check_moved(start, team.sync(1).parameters().values, -0.6F);
    CHECK(team.model.optimizer.updates(0) == 3);
    CHECK(team.sync(0).counters.staleness == 1);
    CHECK(team.sync(1).counters.staleness == 1);
  }
}

TEST_CASE("under contention the lock loses no update, and Hogwild no count") {
  for (const std::string kind : {"hogwild", "locked"}) {
    const Plan plan = plan_for(kind, 4, {"optimizer.lr=1"});
    Team team(plan);
    std::ranges::fill(team.model.parameters, 0.0F);
    team.run([](std::size_t, Sync& sync) {
      for (int i = 0; i < 2000; ++i) deliver(sync, 1);
    });
    CHECK(team.model.optimizer.updates(0) == 8000);
    if (kind == "locked")
      CHECK(team.model.parameters == Floats(team.model.parameters.size(), -8000));
  }
}

TEST_CASE("lock-step weights gradients by samples, and a worker with none takes part") {
  for (const std::size_t workers : {3, 16}) {  // With 16, some have no shard.
    const Plan plan = plan_for("barrier", workers);
    Team team(plan);
    const Floats start = team.model.parameters;
    team.run([&](std::size_t worker, Sync& sync) {
      worker < 2 ? deliver(sync, worker == 0 ? 1 : 5, worker == 0 ? 3 : 1) : deliver(sync, NAN, 0);
      check_moved(start, sync.parameters().values, -0.2F);
    });
  }
}

TEST_CASE("lock-step clips after reducing") {
  const Plan plan = plan_for("barrier", 2, {"optimizer.clip_norm=20"});
  Team team(plan);
  const Floats start = team.model.parameters;
  team.run([](std::size_t worker, Sync& sync) { deliver(sync, worker == 0 ? 101 : -99); });
  check_moved(start, team.model.parameters, -0.1F);
}

TEST_CASE("sums in quick succession never mix") {
  const Plan plan = plan_for("barrier", 5);
  Team team(plan);
  std::atomic<int> wrong = 0;
  team.run([&](std::size_t worker, Sync& sync) {
    for (std::size_t round = 0; round < 1000; ++round) {
      std::vector<double> values(1 + round % 3, static_cast<double>(round * worker));
      sync.sum(values);
      wrong += values.back() == static_cast<double>(round * 10) ? 0 : 1;
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("normalisers merge to the moments of all that was seen, under every kind") {
  for (const Kind& kind : sync_kinds().kinds) {
    INFO(kind.name);
    const Plan plan = plan_for(kind.name, 2);
    Team team(plan);
    const std::array<Floats, 2> seen{Floats{1, 3}, Floats{10, 12, 14}};
    for (const bool has_news : {true, false}) {
      team.run([&](std::size_t worker, Sync& sync) {
        std::vector<double> increment(sync.normalizers().increment_size());
        for (const float value : has_news ? seen[worker] : Floats())
          sync.normalizers().observations.accumulate({&value, 1}, increment);
        sync.merge(increment);
      });
      const RunningMeanStd& moments = team.model.normalizers.observations;
      CHECK(moments.count == 5);
      CHECK(moments.mean[0] == doctest::Approx(8));
      CHECK(moments.variance[0] == doctest::Approx(26));
    }
    CHECK(team.sync(0).normalizers() == team.model.normalizers);
    CHECK(team.sync(1).normalizers() == team.model.normalizers);
  }
}

TEST_CASE("pre-emption needs its quorum in this round, and the least share") {
  const Plan plan = plan_for("barrier", 5, {"sync.preempt=0.6"});
  Team team(plan);
  for (int round = 0; round < 2; ++round) {
    team.sync(0).end_rollout();
    team.sync(1).end_rollout();
    CHECK(!team.sync(4).preempts(0.9));
    team.sync(2).end_rollout();
    CHECK(!team.sync(4).preempts(0.2));
    CHECK(team.sync(4).preempts(0.25));
    team.sync(3).end_rollout();
    team.sync(4).end_rollout();
  }
}

}  // namespace
}  // namespace rltrain::testing
