#include "rl/replay/replay.hpp"

#include <array>
#include <set>
#include <utility>

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

/// Distinct transitions, each as observation, reward, discount and next observation.
using Transitions = std::set<std::array<float, 4>>;

/// Fills a replay from a counter that earns 1 a step and ends at 3, and samples it. Before step
/// `restart` the counter resets without a done flag.
Transitions sample_after(std::size_t steps, std::size_t capacity, DoneType done, std::size_t n_step,
                         std::size_t restart = 0) {
  const Spaces spaces{{{"observation", {1}}}, {{.choices = 9}}};
  Replay replay{{spaces, 1, capacity}, nullptr};
  sampler_kinds().front()->install(replay, {spaces, 1});
  Rollout rollout(spaces, 1);
  float count = 0;
  for (std::size_t t = 0; t < steps; ++t) {
    if (t == restart) count = 0;
    rollout.restart();
    const Rollout::Step step = rollout.append();
    step.starts[0] = count == 0 ? 1 : 0;
    step.observations.data[0] = step.actions.data[0] = count++;
    step.rewards[0] = 1;
    step.dones[0] = count == 3 ? done : DoneType::none;
    if (count == 3) rollout.keep_final_observation(0, Floats{std::exchange(count, 0.0F)});
    step.next_observations.data[0] = count;
    rollout.lengths = {1};
    replay.add(rollout);
  }
  Random random;
  ReplayBatch batch;
  replay.sample({200, n_step, 0.5, Preprocessor({})}, random, batch);
  CHECK(std::ranges::equal(batch.observations.view().flat(), batch.actions.view().flat()));
  Transitions transitions;
  for (std::size_t row = 0; row < 200; ++row) {
    transitions.insert(
        {batch.observations.view().data[row], batch.rewards[row],
         batch.terminated[row] != 0 ? 0 : batch.discounts[row],
         batch.terminated[row] == 0 ? batch.next_observations.view().data[row] : -1});
  }
  return transitions;
}

TEST_CASE("replay: no transition spans a reset or loses its next observation as the ring wraps") {
  for (std::size_t capacity = 2; capacity < 9; ++capacity) {
    for (std::size_t steps = 1; steps < 20; ++steps) {
      for (const auto& [observation, reward, discount, next] :
           sample_after(steps, capacity, DoneType::truncated, 1, 8))
        CHECK((next == observation + 1 && reward == 1 && discount == 0.5));
      for (const auto& [observation, reward, discount, next] :
           sample_after(steps, capacity, DoneType::terminated, 1, 8))
        CHECK(next == (observation == 2 ? -1 : observation + 1));
    }
  }
}

TEST_CASE("replay: an n-step sample stops at the end of an episode, and at the newest step") {
  CHECK(sample_after(4, 99, DoneType::truncated, 2) ==
        Transitions{{0, 1.5, 0.25, 2}, {1, 1.5, 0.25, 3}, {2, 1, 0.5, 3}, {0, 1, 0.5, 1}});
  CHECK(sample_after(3, 99, DoneType::terminated, 2) ==
        Transitions{{0, 1.5, 0.25, 2}, {1, 1.5, 0, -1}, {2, 1, 0, -1}});
}

}  // namespace
}  // namespace rltrain::testing
