#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

Spaces stacked(Spaces spaces, std::size_t frames) {
  for (ObservationPart& part : spaces.observation) part.shape.insert(part.shape.begin(), frames);
  spaces.validate();
  return spaces;
}

class FrameStack final : public Wrapper {
 public:
  FrameStack(std::unique_ptr<Environment> inner, std::size_t num_envs, std::size_t frames)
      : Wrapper(std::move(inner)),
        frames_(frames),
        spaces_(stacked(Wrapper::spaces(), frames)),
        frame_layout_(Wrapper::spaces().row_layout()),
        stack_layout_(spaces_.row_layout()) {
    latest_.reshape(num_envs, frame_layout_.width);
    final_.reshape(num_envs, frame_layout_.width);
  }

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    Wrapper::reset(env_index, seed, latest_.view().row(env_index));
    start(env_index);
    std::ranges::copy(stack(env_index), observation.begin());
  }

  void step(const BatchStep& step) override {
    BatchStep single = step;
    single.observations = latest_.view();
    single.final_observations = final_.view();
    Wrapper::step(single);
    for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
      if (step.active[env_index] == 0) continue;
      if (step.dones[env_index] == DoneType::none) {
        push(latest_.view().row(env_index), stack(env_index));
      } else {
        push(final_.view().row(env_index), stack(env_index));
        std::ranges::copy(stack(env_index), step.final_observations.row(env_index).begin());
        start(env_index);
      }
      std::ranges::copy(stack(env_index), step.observations.row(env_index).begin());
    }
  }

  std::string save(std::size_t env_index) const override {
    std::string state;
    pack_all(state, stacks_.view().row(env_index));
    return state + Wrapper::save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    unpack_all(state, stack(env_index));
    Wrapper::load(env_index, state);
  }

 private:
  /// Allocated at the first use, so that asking for the spaces costs no memory.
  std::span<float> stack(std::size_t env_index) {
    return stacks_.reshape(latest_.view().rows, stack_layout_.width).row(env_index);
  }

  std::size_t frame_bytes(std::size_t part) const {
    const ObservationPart& own = Wrapper::spaces().observation[part];
    return own.size() * (own.type == ObservationPart::Type::byte ? 1 : sizeof(float));
  }

  void start(std::size_t env_index) {
    for (std::size_t i = 0; i < frames_; ++i) push(latest_.view().row(env_index), stack(env_index));
  }

  void push(std::span<const float> frame, std::span<float> stack) const {
    for (std::size_t part = 0; part < frame_layout_.parts.size(); ++part) {
      const std::size_t size = frame_bytes(part);
      const std::size_t kept = (frames_ - 1) * size;
      std::uint8_t* oldest = bytes_in(stack_layout_.parts[part].of(stack));
      std::memmove(oldest, oldest + size, kept);
      std::memcpy(oldest + kept, frame_layout_.parts[part].of(frame).data(), size);
    }
    std::ranges::copy(frame.subspan(frame_layout_.mask.offset),
                      stack.subspan(stack_layout_.mask.offset).begin());
  }

  std::size_t frames_;
  Spaces spaces_;
  RowLayout frame_layout_, stack_layout_;
  MatrixBuffer latest_, final_, stacks_;
};

}  // namespace

std::unique_ptr<Environment> stack_frames(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                          std::size_t frames) {
  return std::make_unique<FrameStack>(std::move(inner), num_envs, frames);
}

}  // namespace rltrain
