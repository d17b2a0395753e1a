#include <array>
#include <cmath>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// Plain SGD at 0.1 on a small network, with one observed column.
Plan plan_for(const std::string& kind, std::size_t workers, Names more = {},
              const std::string& network = "network.hidden=[9]") {
  more.insert(more.begin(), {"sync.kind=" + kind, "sync.workers=" + std::to_string(workers),
                             "optimizer.kind=sgd", "optimizer.lr=0.1", "optimizer.clip_norm=0",
                             network, "env.normalize_observations=true"});
  Config config = config_with(more);
  use_script(config, {});
  return make_plan(config);
}

double apply_constant(Sync& sync, float gradient, std::size_t samples = 1) {
  return sync.apply(0, FlatBuffer(Floats(sync.parameters().values.size(), gradient)), samples);
}

void check_moved(const Floats& start, std::span<const float> now, float distance) {
  Floats expected = start;
  for (float& value : expected) value += distance;
  check_close(now, expected);
}

TEST_CASE("sync: hogwild and locked apply each gradient once, and count staleness") {
  for (const char* kind : {"hogwild", "locked"}) {
    const Plan plan = plan_for(kind, 2);
    SyncFixture fixture(plan);
    const Floats start = fixture.model.parameters.host;
    apply_constant(fixture.sync(0), 1);
    apply_constant(fixture.sync(1), 2);
    apply_constant(fixture.sync(0), 3);
    check_moved(start, fixture.model.parameters.host, -0.6F);
    check_moved(start, fixture.sync(1).parameters().values, -0.3F);
    // The read after its own update serves the next round. After a round without one, it reads
    // again.
    fixture.sync(1).refresh();
    check_moved(start, fixture.sync(1).parameters().values, -0.3F);
    fixture.sync(1).refresh();
    check_moved(start, fixture.sync(1).parameters().values, -0.6F);
    CHECK(fixture.model.optimizer.updates(0) == 3);
    CHECK(fixture.sync(0).counters.staleness == 1);
    CHECK(fixture.sync(1).counters.staleness == 1);
  }
}

TEST_CASE("sync: an asynchronous worker's change to a buffer applies to the value that it read") {
  for (const char* kind : {"hogwild", "locked"}) {
    const Plan plan = plan_for(kind, 2, {},
                               "network.layers={norm={kind='batch_norm', input='observation'}, "
                               "policy.input='norm', value.input='norm'}");
    SyncFixture fixture(plan);
    apply_constant(fixture.sync(0), 0.5F);
    apply_constant(fixture.sync(1), 0.75F);
    const Range variance = plan.policies[0].architecture.layout().find("norm.running_var")->range;
    CHECK(variance.of(fixture.model.parameters.host)[0] == 0.25F);
  }
}

TEST_CASE("sync: nothing is stepped if no worker has a sample") {
  for (const std::size_t workers : {1, 3}) {
    const Plan plan = plan_for("barrier", workers);
    SyncFixture fixture(plan);
    const Floats start = fixture.model.parameters.host;
    fixture.run([](std::size_t worker, Sync& sync) {
      for (int round = 0; round < 5; ++round) {
        apply_constant(sync, 7, 0);
        apply_constant(sync, 1, worker == 0 ? 2 : 0);
      }
    });
    check_moved(start, fixture.model.parameters.host, -0.5F);
    CHECK(fixture.model.optimizer.updates(0) == 5);
  }
}

TEST_CASE("sync: under contention, locked loses no update and hogwild counts every one") {
  for (const std::string kind : {"hogwild", "locked"}) {
    const Plan plan = plan_for(kind, 4, {"optimizer.lr=1"});
    SyncFixture fixture(plan);
    std::ranges::fill(fixture.model.parameters.host, 0.0F);
    fixture.run([](std::size_t, Sync& sync) {
      for (int i = 0; i < 2000; ++i) apply_constant(sync, 1);
    });
    CHECK(fixture.model.optimizer.updates(0) == 8000);
    if (kind == "locked")
      CHECK(fixture.model.parameters.host == Floats(fixture.model.parameters.host.size(), -8000));
  }
}

TEST_CASE("sync: barrier weights gradients by sample count, which may be 0") {
  for (const std::size_t workers : {3, 16}) {  // With 16, some have no shard.
    const Plan plan = plan_for("barrier", workers);
    SyncFixture fixture(plan);
    const Floats start = fixture.model.parameters.host;
    fixture.run([&](std::size_t worker, Sync& sync) {
      worker < 2 ? apply_constant(sync, worker == 0 ? 1 : 5, worker == 0 ? 3 : 1)
                 : apply_constant(sync, NAN, 0);
      check_moved(start, sync.parameters().values, -0.2F);
    });
  }
}

TEST_CASE("sync: barrier clips the gradient after reducing it") {
  const Plan plan = plan_for("barrier", 2, {"optimizer.clip_norm=20"});
  SyncFixture fixture(plan);
  const Floats start = fixture.model.parameters.host;
  fixture.run(
      [](std::size_t worker, Sync& sync) { apply_constant(sync, worker == 0 ? 101 : -99); });
  check_moved(start, fixture.model.parameters.host, -0.1F);
}

TEST_CASE("sync: consecutive sums never mix") {
  const Plan plan = plan_for("barrier", 5);
  SyncFixture fixture(plan);
  std::atomic<int> wrong = 0;
  fixture.run([&](std::size_t worker, Sync& sync) {
    for (std::size_t round = 0; round < 1000; ++round) {
      std::vector<double> values(1 + round % 3, static_cast<double>(round * worker));
      sync.sum(values);
      wrong += values.back() == static_cast<double>(round * 10) ? 0 : 1;
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("sync: every kind merges normalizers to the moments of all workers' data") {
  for (const Kind& kind : sync_kinds().kinds) {
    INFO(kind.name);
    const Plan plan = plan_for(kind.name, 2);
    if (plan.config.sync->has_actors()) continue;  // Its one learner sees all the data.
    SyncFixture fixture(plan);
    const std::array<Floats, 2> seen{Floats{1, 3}, Floats{10, 12, 14}};
    for (const bool has_data : {true, false}) {
      fixture.run([&](std::size_t worker, Sync& sync) {
        std::vector<double> increment(sync.normalizers().increment_size());
        for (const float value : has_data ? seen[worker] : Floats())
          sync.normalizers().observations.accumulate({&value, 1, 1}, increment);
        sync.merge(increment);
      });
      const RunningMeanStd& moments = fixture.model.normalizers.observations;
      CHECK(moments.count == 5);
      CHECK(moments.mean[0] == doctest::Approx(8));
      CHECK(moments.variance[0] == doctest::Approx(26));
    }
    CHECK(fixture.sync(0).normalizers() == fixture.model.normalizers);
    CHECK(fixture.sync(1).normalizers() == fixture.model.normalizers);
  }
}

TEST_CASE("sync: pre-emption needs a quorum in this round, and preempt_min of the rollout") {
  const Plan plan = plan_for("barrier", 5, {"sync.preempt=0.6"});
  SyncFixture fixture(plan);
  for (int round = 0; round < 2; ++round) {
    fixture.sync(0).end_rollout();
    fixture.sync(1).end_rollout();
    CHECK(!fixture.sync(4).preempts(0.9));
    fixture.sync(2).end_rollout();
    CHECK(!fixture.sync(4).preempts(0.2));
    CHECK(fixture.sync(4).preempts(0.25));
    fixture.sync(3).end_rollout();
    fixture.sync(4).end_rollout();
  }
}

}  // namespace
}  // namespace rltrain::testing
