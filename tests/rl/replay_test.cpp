#include "rl/replay/replay.hpp"

#include <array>
#include <set>
#include <utility>

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

/// The observation, the reward, the discount and the next observation.
using Seen = std::set<std::array<float, 4>>;

/// A counter that ends on reaching 3, and earns 1 a step. It restarts unannounced before step
/// `restart`.
Seen sample_after(std::size_t steps, std::size_t capacity, DoneType done, std::size_t n_step,
                  std::size_t restart = 0) {
  const Spaces spaces{{{"observation", {1}}}, {{.choices = 9}}};
  Replay replay{{spaces, 1, capacity}, nullptr};
  replay.sampler = sampler_kinds().front()->build(nullptr, replay.buffer);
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
  Seen seen;
  for (std::size_t row = 0; row < 200; ++row) {
    seen.insert({batch.observations.view().data[row], batch.rewards[row], batch.discounts[row],
                 batch.discounts[row] > 0 ? batch.next_observations.view().data[row] : -1});
  }
  return seen;
}

TEST_CASE("no reset is a transition and no outcome is overwritten, wherever the ring wraps") {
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

TEST_CASE("an n-step sample stops at an ending, and at the latest step") {
  CHECK(sample_after(4, 99, DoneType::truncated, 2) ==
        Seen{{0, 1.5, 0.25, 2}, {1, 1.5, 0.25, 3}, {2, 1, 0.5, 3}, {0, 1, 0.5, 1}});
  CHECK(sample_after(3, 99, DoneType::terminated, 2) ==
        Seen{{0, 1.5, 0.25, 2}, {1, 1.5, 0, -1}, {2, 1, 0, -1}});
}

}  // namespace
}  // namespace rltrain::testing
