#pragma once

#include "rl/replay/frame_store.hpp"

namespace rltrain {

/// Encodes observations for a replay buffer, replacing each frame stack by its frames' ids. A frame
/// that the previous observation already had is not stored again.
///
/// Any part with a short first axis may be a stack. Frames are compared by content, so it does not
/// matter what stacked them, and the encoding is lossless for a part that is not a stack.
class ObservationCodec {
 public:
  /// Without stacks, a code is the observation itself.
  explicit ObservationCodec(const Spaces& spaces);

  bool has_stacks() const { return !stacks_.empty(); }
  /// The floats in a code.
  std::size_t width() const { return width_; }
  /// The frame bytes that a step adds: one frame a stack if `is_stacked`, otherwise all its frames.
  std::size_t frame_bytes_per_step(bool is_stacked) const;

  /// `previous` is the code of the same environment's previous observation, or empty.
  void encode(std::span<const float> observation, std::span<const float> previous,
              std::span<float> code);
  /// Returns the observation, which is `code` itself or else written to `buffer`.
  std::span<const float> decode(std::span<const float> code, std::span<float> buffer) const {
    return has_stacks() ? decode_stacks(code, buffer) : code;
  }
  /// Frees the frames that only this code refers to.
  void discard(std::span<const float> code);

  /// After loading, the caller passes every code to `restore`, and then calls `end_restoring`.
  void persist(const Archive& archive);
  void restore(std::span<const float> code);
  void end_restoring();

 private:
  /// Columns that are copied as they are.
  struct Plain {
    Range columns;
    std::size_t code_at;
  };
  struct Stack {
    Range columns;
    Range ids;  // In a code.
    std::size_t frame_bytes;
    FrameStore frames;
  };

  std::span<const float> decode_stacks(std::span<const float> code, std::span<float> buffer) const;

  std::vector<Plain> plains_;
  std::vector<Stack> stacks_;
  std::size_t width_ = 0;
};

}  // namespace rltrain
