#pragma once

#include <queue>

#include "base/archive.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Frames of one size, each kept for as long as some observation refers to it. Memory is touched
/// only as it fills.
class FrameStore {
 public:
  using Id = std::uint32_t;

  explicit FrameStore(std::size_t frame_bytes);

  /// The new frame has one reference.
  Id add(const std::uint8_t* frame);
  const std::uint8_t* at(Id id) const;
  /// Throws Failure if there is no such frame.
  void add_reference(Id id);
  void drop_reference(Id id);

  /// After loading, the caller adds every reference again, and then calls `find_unused`.
  void persist(const Archive& archive);
  void find_unused();

 private:
  void resize(std::size_t frames);

  std::size_t frame_bytes_, frame_floats_, frames_per_block_;
  std::vector<std::vector<float>> blocks_;
  std::vector<std::uint32_t> references_;
  /// The lowest id is reused first, so a resumed run gives its frames the same ids.
  std::priority_queue<Id, std::vector<Id>, std::greater<>> unused_;
};

}  // namespace rltrain
