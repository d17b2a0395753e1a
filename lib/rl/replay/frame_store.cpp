#include "rl/replay/frame_store.hpp"

#include <cstring>

#include "base/error.hpp"

namespace rltrain {
namespace {

/// Checkpoints hold a tensor for each block, so this is part of their format.
constexpr std::size_t block_floats = 1 << 24;

}  // namespace

FrameStore::FrameStore(std::size_t frame_bytes)
    : frame_bytes_(frame_bytes),
      frame_floats_((frame_bytes + sizeof(float) - 1) / sizeof(float)),
      frames_per_block_(std::max<std::size_t>(block_floats / frame_floats_, 1)) {}

FrameStore::Id FrameStore::add(const std::uint8_t* frame) {
  auto id = static_cast<Id>(references_.size());
  if (unused_.empty()) {
    resize(references_.size() + 1);
  } else {
    id = unused_.top();
    unused_.pop();
  }
  std::memcpy(&blocks_[id / frames_per_block_][id % frames_per_block_ * frame_floats_], frame,
              frame_bytes_);
  references_[id] = 1;
  return id;
}

const std::uint8_t* FrameStore::at(Id id) const {
  return bytes_in(
      std::span(blocks_[id / frames_per_block_]).subspan(id % frames_per_block_ * frame_floats_));
}

void FrameStore::add_reference(Id id) {
  if (id >= references_.size()) throw Failure("the checkpoint's replay lacks some of its frames");
  ++references_[id];
}

void FrameStore::drop_reference(Id id) {
  if (--references_[id] == 0) unused_.push(id);
}

void FrameStore::persist(const Archive& archive) {
  std::size_t count = references_.size();
  archive.scalar("count", count);
  // Block by block, so that a damaged count fails before it allocates much.
  for (std::size_t block = 0; block * frames_per_block_ < count; ++block) {
    if (archive.is_loading()) resize(std::min((block + 1) * frames_per_block_, count));
    archive.large_array(std::to_string(block), blocks_[block]);
  }
}

void FrameStore::find_unused() {
  for (Id id = 0; id < references_.size(); ++id) {
    if (references_[id] == 0) unused_.push(id);
  }
}

/// Grows by no more than the rest of one block.
void FrameStore::resize(std::size_t frames) {
  const std::size_t full_blocks = (frames - 1) / frames_per_block_;
  if (blocks_.size() == full_blocks)
    blocks_.emplace_back().reserve(frames_per_block_ * frame_floats_);
  blocks_.back().resize((frames - full_blocks * frames_per_block_) * frame_floats_);
  references_.resize(frames);
}

}  // namespace rltrain
