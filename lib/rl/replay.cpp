#include "rl/replay.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rltrain {

Replay::Replay(const Spaces& spaces, std::size_t num_envs, std::size_t capacity)
    : observation_{0, spaces.observation_width()},
      action_{observation_.size, spaces.action_width()},
      width_(floats_per_step(spaces)),
      capacity_(std::max<std::size_t>(capacity / num_envs, 2)),
      rings_(num_envs) {
  for (Ring& ring : rings_) ring.cells.reserve(capacity_ * width_);
}

void Replay::push(Ring& ring, std::span<const float> observation) const {
  ring.latest = ring.size == 0 ? 0 : after(ring.latest);
  if (ring.size < capacity_) ring.cells.resize(++ring.size * width_);
  float* const cells = &ring.cells[ring.latest * width_];
  std::fill(std::ranges::copy(observation, cells).out, cells + width_, 0.0F);
}

void Replay::add(const Rollout& rollout) {
  for (std::size_t env_index = 0; env_index < rings_.size(); ++env_index) {
    Ring& ring = rings_[env_index];
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t) {
      if (rollout.starts(t, env_index) || ring.size == 0)
        push(ring, rollout.observation(t, env_index));
      const std::span<float> cells(&ring.cells[ring.latest * width_], width_);
      const bool terminates = rollout.done(t, env_index) == DoneType::terminated;
      std::ranges::copy(rollout.action(t, env_index), action_.of(cells).begin());
      cells[width_ - 2] = static_cast<float>(rollout.reward(t, env_index));
      cells[width_ - 1] =
          static_cast<float>(terminates ? TransitionType::termination : TransitionType::step);
      if (!terminates) push(ring, rollout.next_observation(t, env_index));
    }
  }
}

void Replay::sample(const SampleSpec& draw, const Preprocessor& preprocessor, Random& random,
                    Transitions& into) const {
  const std::size_t longest = std::ranges::max_element(rings_, {}, &Ring::size)->size;
  check(longest > 0, "a step in the replay");
  const Matrix observations = into.observations.reshape(draw.count, observation_.size);
  const Matrix next_observations = into.next_observations.reshape(draw.count, observation_.size);
  const Matrix actions = into.actions.reshape(draw.count, action_.size);
  into.rewards.resize(draw.count);
  into.discounts.resize(draw.count);

  for (std::size_t row = 0; row < draw.count;) {
    const Ring& ring = rings_[random.below(rings_.size())];
    std::size_t index = random.below(longest);
    if (index >= ring.size || type_of(entry(ring, index)) == TransitionType::none) continue;
    preprocessor.observation(observation_.of(entry(ring, index)), observations.row(row));
    copy_row(action_.of(entry(ring, index)), actions.row(row).data());

    double reward = 0;
    double discount = 1;
    for (std::size_t steps = 0; steps < draw.n_step && discount > 0; ++steps) {
      const std::span<const float> cells = entry(ring, index);
      if (type_of(cells) == TransitionType::none) break;
      reward += discount * preprocessor.reward(cells[width_ - 2]);
      discount *= type_of(cells) == TransitionType::step ? draw.gamma : 0;
      if (type_of(cells) == TransitionType::step) index = after(index);
    }
    preprocessor.observation(observation_.of(entry(ring, index)), next_observations.row(row));
    into.rewards[row] = static_cast<float>(reward);
    into.discounts[row++] = static_cast<float>(discount);
  }
}

void Replay::persist(const Archive& archive) {
  for (std::size_t env_index = 0; env_index < rings_.size(); ++env_index) {
    const Archive own = archive.within(std::to_string(env_index));
    Ring& ring = rings_[env_index];
    own.scalar("size", ring.size);
    own.scalar("latest", ring.latest);
    if (ring.size > capacity_ || ring.latest >= std::max<std::size_t>(ring.size, 1))
      throw Failure("the checkpoint's replay does not fit this run's");
    ring.cells.resize(ring.size * width_);
    own.array("cells", ring.cells);
  }
}

}  // namespace rltrain
