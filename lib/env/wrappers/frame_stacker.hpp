#pragma once

#include <cstring>

#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Stacks frames: each part of the observation gets a new first axis that holds its latest values,
/// oldest first.
class FrameStacker {
 public:
  /// `spaces` describes one frame.
  FrameStacker(const Spaces& spaces, std::size_t frames)
      : frames_(frames), spaces_(spaces), frame_layout_(spaces.row_layout()) {
    for (ObservationPart& part : spaces_.observation) {
      frame_bytes_.push_back(part.size() *
                             (part.type == ObservationPart::Type::byte ? 1 : sizeof(float)));
      part.shape.insert(part.shape.begin(), frames);
    }
    spaces_.validate();
    stack_layout_ = spaces_.row_layout();
  }

  /// The spaces of a stack.
  const Spaces& spaces() const { return spaces_; }
  std::size_t width() const { return stack_layout_.width; }

  /// Fills `stack` with copies of an episode's first frame.
  void start(std::span<const float> frame, std::span<float> stack) const {
    for (std::size_t i = 0; i < frames_; ++i) push(frame, stack);
  }

  void push(std::span<const float> frame, std::span<float> stack) const {
    for (std::size_t part = 0; part < frame_bytes_.size(); ++part) {
      const std::size_t size = frame_bytes_[part];
      const std::size_t kept = (frames_ - 1) * size;
      std::uint8_t* oldest = bytes_in(stack_layout_.parts[part].of(stack));
      std::memmove(oldest, oldest + size, kept);
      std::memcpy(oldest + kept, frame_layout_.parts[part].of(frame).data(), size);
    }
    std::ranges::copy(frame.first(frame_layout_.width).subspan(frame_layout_.parts_width),
                      stack.subspan(stack_layout_.parts_width).begin());
  }

 private:
  std::size_t frames_;
  Spaces spaces_;
  RowLayout frame_layout_, stack_layout_;
  std::vector<std::size_t> frame_bytes_;  // By part.
};

}  // namespace rltrain
