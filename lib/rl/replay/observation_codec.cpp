#include "rl/replay/observation_codec.hpp"

#include <bit>
#include <cstring>
#include <optional>
#include <utility>

namespace rltrain {
namespace {

// Both decide the layout of a checkpoint's replay, so they are part of its format.
constexpr std::size_t most_frames = 32;
constexpr std::size_t least_frame_bytes = 256;

FrameStore::Id id_in(float cell) { return std::bit_cast<FrameStore::Id>(cell); }

}  // namespace

ObservationCodec::ObservationCodec(const Spaces& spaces) {
  const RowLayout layout = spaces.row_layout();
  for (std::size_t i = 0; i < spaces.observation.size(); ++i) {
    const ObservationPart& part = spaces.observation[i];
    const std::size_t frames = part.shape.size() > 1 ? part.shape.front() : 1;
    const std::size_t bytes =
        part.size() / frames * (part.type == ObservationPart::Type::byte ? 1 : sizeof(float));
    if (frames < 2 || frames > most_frames || bytes < least_frame_bytes) continue;
    stacks_.push_back({layout.parts[i], {width_, frames}, bytes, FrameStore(bytes)});
    width_ += frames;
  }

  std::ranges::sort(stacks_, {}, [](const Stack& stack) { return stack.columns.offset; });
  const auto add_plain = [&](std::size_t first, std::size_t end) {
    plains_.push_back({{first, end - first}, width_});
    width_ += end - first;
  };
  std::size_t first = 0;
  for (const Stack& stack : stacks_)
    add_plain(std::exchange(first, stack.columns.end()), stack.columns.offset);
  add_plain(first, layout.width);
}

std::size_t ObservationCodec::frame_bytes_per_step(bool is_stacked) const {
  std::size_t bytes = 0;
  for (const Stack& stack : stacks_) bytes += stack.frame_bytes * (is_stacked ? 1 : stack.ids.size);
  return bytes;
}

// Looks for each frame in the previous stack, starting one place later, where it usually is. Then
// looks earlier in the new stack, since an episode's first stack repeats a frame.
void ObservationCodec::encode(std::span<const float> observation, std::span<const float> previous,
                              std::span<float> code) {
  for (const Plain& plain : plains_)
    copy_row(plain.columns.of(observation), code.data() + plain.code_at);
  for (Stack& stack : stacks_) {
    const std::span<float> ids = stack.ids.of(code);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::uint8_t* frame = bytes_in(stack.columns.of(observation)) + i * stack.frame_bytes;
      std::optional<float> known;
      const auto compare_with = [&](float id) {
        if (!known && std::memcmp(frame, stack.frames.at(id_in(id)), stack.frame_bytes) == 0)
          known = id;
      };
      for (std::size_t ahead = 1; !previous.empty() && ahead <= ids.size(); ++ahead)
        compare_with(stack.ids.of(previous)[(i + ahead) % ids.size()]);
      std::ranges::for_each(ids.first(i), compare_with);
      if (known) stack.frames.add_reference(id_in(*known));
      ids[i] = known ? *known : std::bit_cast<float>(stack.frames.add(frame));
    }
  }
}

std::span<const float> ObservationCodec::decode_stacks(std::span<const float> code,
                                                       std::span<float> buffer) const {
  for (const Plain& plain : plains_)
    copy_row(code.subspan(plain.code_at, plain.columns.size), plain.columns.of(buffer).data());
  for (const Stack& stack : stacks_) {
    std::uint8_t* frame = bytes_in(stack.columns.of(buffer));
    for (const float id : stack.ids.of(code))
      frame = std::copy_n(stack.frames.at(id_in(id)), stack.frame_bytes, frame);
  }
  return buffer;
}

void ObservationCodec::discard(std::span<const float> code) {
  for (Stack& stack : stacks_) {
    for (const float id : stack.ids.of(code)) stack.frames.drop_reference(id_in(id));
  }
}

void ObservationCodec::persist(const Archive& archive) {
  for (std::size_t i = 0; i < stacks_.size(); ++i)
    stacks_[i].frames.persist(archive.within(std::to_string(i)));
}

void ObservationCodec::restore(std::span<const float> code) {
  for (Stack& stack : stacks_) {
    for (const float id : stack.ids.of(code)) stack.frames.add_reference(id_in(id));
  }
}

void ObservationCodec::end_restoring() {
  for (Stack& stack : stacks_) stack.frames.find_unused();
}

}  // namespace rltrain
