#include "rl/replay/buffer.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rltrain {

ReplayBuffer::ReplayBuffer(const Spaces& spaces, std::size_t num_envs, std::size_t capacity)
    : codec_(spaces),
      code_{0, codec_.width()},
      action_{code_.end(), spaces.action_width()},
      info_width_(spaces.info_width),
      width_(action_.end() + 2),
      capacity_(std::max<std::size_t>(capacity / num_envs, 2)),
      rings_(num_envs),
      decoded_(spaces.observation_width()) {
  for (Ring& ring : rings_) ring.cells.reserve(capacity_ * width_);
}

std::size_t ReplayBuffer::bytes_per_step(const Spaces& spaces, bool is_stacked) {
  const ObservationCodec codec(spaces);
  return sizeof(float) * (codec.width() + spaces.action_width() + 2) +
         codec.frame_bytes_per_step(is_stacked);
}

void ReplayBuffer::push(std::size_t env_index, std::span<const float> observation) {
  Ring& ring = rings_[env_index];
  const std::size_t previous = ring.latest;
  ring.latest = ring.size == 0 ? 0 : after(ring.latest);
  if (ring.size < capacity_) {
    ring.cells.resize(++ring.size * width_);
  } else {
    codec_.discard(entry(ring, ring.latest));
  }
  const std::span<float> cells(&ring.cells[ring.latest * width_], width_);
  codec_.encode(observation, ring.size > 1 ? entry(ring, previous) : std::span<const float>(),
                cells);
  std::ranges::fill(cells.subspan(code_.end()), 0.0F);
  written_.push_back({env_index, ring.latest});
}

void ReplayBuffer::append(std::size_t env_index, const Transition& step) {
  Ring& ring = rings_[env_index];
  if (step.starts || ring.size == 0) push(env_index, step.observation);
  const std::span<float> cells(&ring.cells[ring.latest * width_], width_);
  const bool terminates = step.done == DoneType::terminated;
  // An episode's last step may have gained `info` since its observation was stored.
  copy_row(step.observation.last(info_width_), code_.of(cells).last(info_width_).data());
  std::ranges::copy(step.action, action_.of(cells).begin());
  cells[width_ - 2] = static_cast<float>(step.reward);
  cells[width_ - 1] =
      static_cast<float>(terminates ? TransitionType::termination : TransitionType::step);
  written_.push_back({env_index, ring.latest});
  if (!terminates || keeps_terminals_) push(env_index, step.next_observation);
}

std::span<const ReplayIndex> ReplayBuffer::add(const Rollout& rollout) {
  written_.clear();
  written_.reserve(3 * rollout.step_count());
  for (std::size_t env_index = 0; env_index < rollout.num_envs(); ++env_index) {
    for (std::size_t t = 0; t < rollout.lengths[env_index]; ++t)
      append(env_index, rollout.transition(t, env_index));
  }
  return written_;
}

std::span<const ReplayIndex> ReplayBuffer::add(std::size_t env_index, const Transition& step) {
  written_.clear();
  append(env_index, step);
  return written_;
}

std::optional<ReplayIndex> ReplayBuffer::previous(ReplayIndex index) const {
  // The newest entry has no successor, so this cannot wrap from the oldest entry to the newest.
  const ReplayIndex before = later(index, capacity_ - 1);
  return is_transition(before) && !terminates(before) ? std::optional(before) : std::nullopt;
}

std::size_t ReplayBuffer::longest_ring() const {
  return std::ranges::max_element(rings_, {}, &Ring::size)->size;
}

void ReplayBuffer::gather(const SampleSpec& spec, ReplayBatch& batch) const {
  const std::size_t rows = batch.indices.size();
  const Matrix observations = batch.observations.reshape(rows, decoded_.size());
  const Matrix next_observations = batch.next_observations.reshape(rows, decoded_.size());
  const Matrix actions = batch.actions.reshape(rows, action_.size);
  batch.rewards.resize(rows);
  batch.discounts.resize(rows);
  batch.terminated.resize(rows);
  batch.next_offsets.assign(rows, 0);

  const Preprocessor& preprocessor = spec.preprocessor;
  for (std::size_t row = 0; row < rows; ++row) {
    const Ring& ring = rings_[batch.indices[row].env_index];
    std::size_t position = batch.indices[row].position;
    preprocessor.observation(codec_.decode(code_.of(entry(ring, position)), decoded_),
                             observations.row(row));
    copy_row(action_.of(entry(ring, position)), actions.row(row).data());

    double reward = 0;
    double discount = 1;
    bool terminated = false;
    for (std::size_t steps = 0; steps < spec.n_step && discount > 0 && !terminated; ++steps) {
      const std::span<const float> cells = entry(ring, position);
      if (type_of(cells) == TransitionType::none) break;
      reward += discount * preprocessor.reward(cells[width_ - 2]);
      discount *= spec.gamma;
      terminated = type_of(cells) == TransitionType::termination;
      if (terminated && !keeps_terminals_) break;
      position = after(position);
      ++batch.next_offsets[row];
    }
    preprocessor.observation(codec_.decode(code_.of(entry(ring, position)), decoded_),
                             next_observations.row(row));
    batch.rewards[row] = static_cast<float>(reward);
    batch.discounts[row] = static_cast<float>(discount);
    batch.terminated[row] = terminated ? 1 : 0;
  }
}

void ReplayBuffer::persist(const Archive& archive) {
  codec_.persist(archive.within("frames"));
  for (std::size_t env_index = 0; env_index < rings_.size(); ++env_index) {
    const Archive scope = archive.within(std::to_string(env_index));
    Ring& ring = rings_[env_index];
    scope.scalar("size", ring.size);
    scope.scalar("latest", ring.latest);
    if (ring.size > capacity_ || ring.latest >= std::max<std::size_t>(ring.size, 1))
      throw Failure("the checkpoint's replay does not fit this run's");
    ring.cells.resize(ring.size * width_);
    scope.large_array("cells", ring.cells);
    for (std::size_t position = 0; archive.is_loading() && position < ring.size; ++position)
      codec_.restore(entry(ring, position));
  }
  if (archive.is_loading()) codec_.end_restoring();
}

}  // namespace rltrain
