#include "env/agents/frame_stack.hpp"

#include <utility>

#include "base/bytes.hpp"
#include "env/wrappers/frame_stacker.hpp"

namespace rltrain {
namespace {

class AgentFrameStack final : public MultiAgentEnvironment {
 public:
  AgentFrameStack(std::unique_ptr<MultiAgentEnvironment> inner, std::size_t num_envs,
                  std::size_t frames)
      : inner_(std::move(inner)),
        frames_(inner_->agents(), num_envs),
        is_empty_(frames_.has_turn.size()) {
    stackers_ = derive_from_spaces(
        inner_->agents(), [&](const Spaces& spaces) { return FrameStacker(spaces, frames); });
    for (std::size_t i = 0; i < stackers_.size(); ++i)
      agents_.push_back({inner_->agents()[i].name, {stackers_[i], &stackers_[i]->spaces()}});
    stacks_.reshape(is_empty_.size(), RowWidths(agents_).observation);
  }

  const Agents& agents() const override { return agents_; }
  Value metrics(std::size_t env_index) override { return inner_->metrics(env_index); }
  std::string encode_gif() override { return inner_->encode_gif(); }
  bool can_save() const override { return inner_->can_save(); }

  void reset(std::size_t env_index, Seed seed, const Turn& turn) override {
    inner_->reset(env_index, seed, of_frames(turn));
    const Range seats = turn.seats(env_index);
    std::ranges::fill(seats.of(is_empty_), 1);
    for (std::size_t seat = seats.offset; seat < seats.end(); ++seat) {
      if (turn.has_turn[seat] != 0) push(seat, frames_.observations, turn.observations);
    }
  }

  void step(const Turn& turn) override {
    inner_->step(of_frames(turn));
    for (std::size_t seat = 0; seat < is_empty_.size(); ++seat) {
      if (turn.active[seat / agents_.size()] == 0) continue;
      if (turn.dones[seat] == DoneType::truncated)
        push(seat, frames_.final_observations, turn.final_observations);
      if (turn.dones[seat] != DoneType::none) is_empty_[seat] = 1;
      if (turn.has_turn[seat] != 0) push(seat, frames_.observations, turn.observations);
    }
  }

  std::string save(std::size_t env_index) const override {
    std::string state;
    pack_all(state, seats_of(env_index).of(is_empty_));
    pack_all(state, stacks_.view().slice(seats_of(env_index)).flat());
    return state + inner_->save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    unpack_all(state, seats_of(env_index).of(is_empty_));
    unpack_all(state, stacks_.view().slice(seats_of(env_index)).flat());
    inner_->load(env_index, state);
  }

 private:
  Range seats_of(std::size_t env_index) const {
    return {env_index * agents_.size(), agents_.size()};
  }

  Turn of_frames(Turn turn) {
    turn.observations = frames_.observations.view();
    turn.final_observations = frames_.final_observations.view();
    return turn;
  }

  void push(std::size_t seat, const MatrixBuffer& frames, Matrix stacks) {
    const FrameStacker& stacker = *stackers_[seat % agents_.size()];
    const std::span<const float> frame = frames.view().row(seat);
    const std::span<float> stack = stacks_.view().row(seat);
    if (std::exchange(is_empty_[seat], 0) != 0) {
      stacker.start(frame, stack);
    } else {
      stacker.push(frame, stack);
    }
    copy_row(stack, stacks.row(seat).data());
  }

  std::unique_ptr<MultiAgentEnvironment> inner_;
  Agents agents_;
  std::vector<std::shared_ptr<const FrameStacker>> stackers_;  // By agent.
  TurnBuffers frames_;
  std::vector<std::uint8_t> is_empty_;  // By seat, like the stacks.
  MatrixBuffer stacks_;
};

}  // namespace

std::unique_ptr<MultiAgentEnvironment> stack_agent_frames(
    std::unique_ptr<MultiAgentEnvironment> inner, std::size_t num_envs, std::size_t frames) {
  return std::make_unique<AgentFrameStack>(std::move(inner), num_envs, frames);
}

}  // namespace rltrain
