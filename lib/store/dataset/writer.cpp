#include "store/dataset/writer.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/bytes.hpp"
#include "store/dataset/names.hpp"
#include "store/safetensors.hpp"

namespace rltrain {
namespace {

namespace names = dataset_names;

ElementType type_of(const ObservationPart& part) {
  if (part.type == ObservationPart::Type::real) return ElementType::f32;
  return part.type == ObservationPart::Type::byte ? ElementType::u8 : ElementType::i64;
}

/// For u8, `values` are cells that hold `count` packed bytes.
void pack_as(std::string& bytes, ElementType type, std::span<const float> values,
             std::size_t count) {
  if (type == ElementType::u8) return pack_all(bytes, std::span(bytes_in(values), count));
  if (type == ElementType::f32) return pack_all(bytes, values);
  for (const float value : values) {
    type == ElementType::i64 ? pack(bytes, static_cast<std::int64_t>(value))
                             : pack(bytes, value != 0);
  }
}

}  // namespace

DatasetWriter::DatasetWriter(Spaces spaces, File scratch)
    : spaces_(std::move(spaces)), layout_(spaces_.row_layout()), scratch_(std::move(scratch)) {
  for (const ObservationPart& part : spaces_.observation) {
    columns_.push_back({names::observations(part), type_of(part), part.shape});
    columns_.push_back({names::next_observations(part), type_of(part), part.shape});
  }
  const bool is_discrete = std::ranges::all_of(spaces_.action, &ActionPart::is_discrete);
  const std::size_t width = spaces_.action_width();
  columns_.push_back({names::actions, is_discrete ? ElementType::i64 : ElementType::f32,
                      is_discrete && width == 1 ? Shape() : Shape{width}});
  columns_.push_back({names::rewards, ElementType::f32, {}});
  columns_.push_back({names::terminals, ElementType::boolean, {}});
  timeouts_column_ = columns_.size();
  columns_.push_back({names::timeouts, ElementType::boolean, {}});
  if (layout_[Role::action_mask].size == 0) return;
  for (const char* name : {names::action_masks, names::next_action_masks})
    columns_.push_back({name, ElementType::boolean, {layout_[Role::action_mask].size}});
}

void DatasetWriter::add(std::size_t episode, const Transition& step) {
  Episode& recording = episodes_[episode];
  recording.buffers.resize(columns_.size());
  recording.spilled.resize(columns_.size());
  if (step.done == DoneType::abandoned) {
    if (std::string& timeouts = recording.buffers[timeouts_column_]; !timeouts.empty())
      timeouts.back() = 1;
  } else {
    // Spills before adding the step, so that the latest step is always in the buffers.
    if (std::ranges::max(recording.buffers | std::views::transform(&std::string::size)) >=
        ByteSource::chunk_size)
      spill(recording);
    append(recording, step);
  }
  if (step.done != DoneType::none) spill(recording);
}

void DatasetWriter::spill(Episode& episode) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const std::string bytes = std::exchange(episode.buffers[index], {});
    scratch_.write(bytes);
    episode.spilled[index].push_back({scratch_size_, bytes.size()});
    scratch_size_ += bytes.size();
  }
}

void DatasetWriter::append(Episode& episode, const Transition& step) {
  std::size_t index = 0;
  const auto add_next_column = [&](std::span<const float> values) {
    pack_as(episode.buffers[index], columns_[index].type, values,
            element_count(columns_[index].row_shape));
    ++index;
  };
  for (const Range& part : layout_.parts) {
    add_next_column(part.of(step.observation));
    add_next_column(part.of(step.next_observation));
  }
  add_next_column(step.action);
  for (const float value :
       {static_cast<float>(step.reward), step.done == DoneType::terminated ? 1.0F : 0.0F,
        step.done == DoneType::truncated ? 1.0F : 0.0F})
    add_next_column({&value, 1});
  if (layout_[Role::action_mask].size > 0) {
    add_next_column(layout_[Role::action_mask].of(step.observation));
    add_next_column(layout_[Role::action_mask].of(step.next_observation));
  }
  ++steps_;
}

ByteSource DatasetWriter::content(const Value& metadata) const {
  const ByteSource scratch(scratch_size_, [this](std::size_t offset, std::span<char> into) {
    scratch_.read_at(offset, into);
  });
  Tensors tensors;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    std::vector<ByteSource> parts;
    for (const auto& [number, episode] : episodes_) {
      for (const Range range : episode.spilled[index])
        parts.push_back(scratch.slice(range.offset, range.size));
    }
    Shape shape = columns_[index].row_shape;
    shape.insert(shape.begin(), steps_);
    tensors[columns_[index].name] = {columns_[index].type, shape,
                                     ByteSource::concatenate(std::move(parts))};
  }
  return stream_safetensors(metadata, tensors);
}

}  // namespace rltrain
