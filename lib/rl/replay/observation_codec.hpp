#pragma once

#include "rl/replay/frame_store.hpp"

namespace rltrain {

/// Turns observations into the codes that a replay stores, in which a stack of frames is only their
/// ids. A frame that the observation before already had is not stored again.
///
/// Any part with a short first axis may be a stack. Frames are compared, so it does not matter what
/// stacked them, and a part that is no stack loses nothing.
class ObservationCodec {
 public:
  /// Without stacks, a code is the observation itself.
  explicit ObservationCodec(const Spaces& spaces);

  bool has_stacks() const { return !stacks_.empty(); }
  /// The floats in a code.
  std::size_t width() const { return width_; }
  /// The bytes that a step adds besides its code, if its stacks do move on by one frame, or if not.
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
