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
  FrameStack(std::unique_ptr<Environment> inner, std::size_t slots, std::size_t frames)
      : Wrapper(std::move(inner)),
        frames_(frames),
        spaces_(stacked(Wrapper::spaces(), frames)),
        frame_layout_(Wrapper::spaces().row_layout()),
        stack_layout_(spaces_.row_layout()) {
    latest_.reshape(slots, frame_layout_.width);
    final_.reshape(slots, frame_layout_.width);
  }

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t slot, Seed seed, std::span<float> observation) override {
    Wrapper::reset(slot, seed, latest_.view().row(slot));
    start(slot);
    std::ranges::copy(stack(slot), observation.begin());
  }

  void step(const BatchStep& step) override {
    BatchStep single = step;
    single.observations = latest_.view();
    single.final_observations = final_.view();
    Wrapper::step(single);
    for (std::size_t slot = 0; slot < step.active.size(); ++slot) {
      if (step.active[slot] == 0) continue;
      if (step.endings[slot] == Ending::none) {
        push(latest_.view().row(slot), stack(slot));
      } else {
        push(final_.view().row(slot), stack(slot));
        std::ranges::copy(stack(slot), step.final_observations.row(slot).begin());
        start(slot);
      }
      std::ranges::copy(stack(slot), step.observations.row(slot).begin());
    }
  }

  std::string save(std::size_t slot) const override {
    std::string state;
    pack_all(state, stacks_.view().row(slot));
    return state + Wrapper::save(slot);
  }

  void load(std::size_t slot, std::string_view state) override {
    unpack_all(state, stack(slot));
    Wrapper::load(slot, state);
  }

 private:
  /// Allocated at the first use, so that asking for the spaces costs no memory.
  std::span<float> stack(std::size_t slot) {
    return stacks_.reshape(latest_.view().rows, stack_layout_.width).row(slot);
  }

  std::size_t frame_bytes(std::size_t part) const {
    const ObservationPart& own = Wrapper::spaces().observation[part];
    return own.size() * (own.type == ObservationPart::Type::byte ? 1 : sizeof(float));
  }

  void start(std::size_t slot) {
    for (std::size_t i = 0; i < frames_; ++i) push(latest_.view().row(slot), stack(slot));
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

std::unique_ptr<Environment> stack_frames(std::unique_ptr<Environment> inner, std::size_t slots,
                                          std::size_t frames) {
  return std::make_unique<FrameStack>(std::move(inner), slots, frames);
}

}  // namespace rltrain
