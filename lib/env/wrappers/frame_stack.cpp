#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "env/step_buffers.hpp"
#include "env/wrappers/frame_stacker.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class FrameStack final : public Wrapper {
 public:
  FrameStack(std::unique_ptr<Environment> inner, std::size_t num_envs, std::size_t frames)
      : Wrapper(std::move(inner)),
        stackers_(derive_from_spaces(
            agents(), [&](const Spaces& spaces) { return FrameStacker(spaces, frames); })),
        frames_(agents(), num_envs),
        is_empty_(frames_.has_turn.size()) {
    for (std::size_t i = 0; i < agents_.size(); ++i)
      agents_[i].spaces = {stackers_[i], &stackers_[i]->spaces()};
    width_ = RowWidths(agents_).observation;
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    Wrapper::reset(env_index, seed, frames_.receiving(step));
    step.for_each_seat(env_index, [&](std::size_t seat, std::size_t agent) {
      is_empty_[seat] = 1;
      if (step.has_turn[seat] != 0) push(seat, agent, frames_.observations, step.observations);
    });
  }

  void step(const BatchStep& step) override {
    Wrapper::step(frames_.receiving(step));
    step.for_each_seat([&](std::size_t seat, std::size_t agent) {
      if (step.dones[seat] != DoneType::none) {
        push(seat, agent, frames_.final_observations, step.final_observations);
        is_empty_[seat] = 1;
      }
      if (step.has_turn[seat] != 0) push(seat, agent, frames_.observations, step.observations);
    });
  }

  // A single agent's stack is never empty between two steps.
  std::string save(std::size_t env_index) const override {
    std::string state;
    if (agents().size() > 1) pack_all(state, seats_of(env_index).of(is_empty_));
    pack_all(state, stacks_.view().slice(seats_of(env_index)).flat());
    return state + Wrapper::save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    if (agents().size() > 1) unpack_all(state, seats_of(env_index).of(is_empty_));
    unpack_all(state, stacks().slice(seats_of(env_index)).flat());
    Wrapper::load(env_index, state);
  }

 private:
  /// Allocated at the first use, so that asking for the spaces costs no memory.
  Matrix stacks() { return stacks_.reshape(is_empty_.size(), width_); }

  /// Adds the seat's row of `frames` to its stack, and writes that stack to `result`.
  void push(std::size_t seat, std::size_t agent, const MatrixBuffer& frames, Matrix result) {
    const std::span<float> stack = stacks().row(seat);
    if (std::exchange(is_empty_[seat], 0) != 0) {
      stackers_[agent]->start(frames.view().row(seat), stack);
    } else {
      stackers_[agent]->push(frames.view().row(seat), stack);
    }
    copy_row(stack, result.row(seat).data());
  }

  std::vector<std::shared_ptr<FrameStacker>> stackers_;  // By agent.
  StepBuffers frames_;
  std::size_t width_;
  std::vector<std::uint8_t> is_empty_;  // By seat, like the stacks.
  MatrixBuffer stacks_;
};

}  // namespace

std::unique_ptr<Environment> stack_frames(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                          std::size_t frames) {
  return std::make_unique<FrameStack>(std::move(inner), num_envs, frames);
}

}  // namespace rltrain
