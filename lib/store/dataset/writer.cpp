#include "store/dataset/writer.hpp"

#include <algorithm>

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
void append(std::string& bytes, ElementType type, std::span<const float> values,
            std::size_t count) {
  if (type == ElementType::u8) return pack_all(bytes, std::span(bytes_in(values), count));
  if (type == ElementType::f32) return pack_all(bytes, values);
  for (const float value : values) {
    type == ElementType::i64 ? pack(bytes, static_cast<std::int64_t>(value))
                             : pack(bytes, value != 0);
  }
}

}  // namespace

DatasetWriter::DatasetWriter(Spaces spaces)
    : spaces_(std::move(spaces)), layout_(spaces_.row_layout()) {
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
  columns_.push_back({names::timeouts, ElementType::boolean, {}});
  if (layout_.mask.size == 0) return;
  for (const char* name : {names::action_masks, names::next_action_masks})
    columns_.push_back({name, ElementType::boolean, {layout_.mask.size}});
}

void DatasetWriter::add(std::size_t episode, const Transition& step) {
  std::vector<std::string>& bytes = episodes_[episode];
  bytes.resize(columns_.size());
  std::size_t index = 0;
  const auto add_next_column = [&](std::span<const float> values) {
    append(bytes[index], columns_[index].type, values, element_count(columns_[index].row_shape));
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
  if (layout_.mask.size > 0) {
    add_next_column(layout_.mask.of(step.observation));
    add_next_column(layout_.mask.of(step.next_observation));
  }
  ++steps_;
}

void DatasetWriter::write(const Path& path, const Value& metadata) const {
  Tensors tensors;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    std::vector<ByteSource> parts;
    parts.reserve(episodes_.size());
    for (const auto& [episode, bytes] : episodes_)
      parts.push_back(ByteSource::borrow(bytes[index]));
    Shape shape = columns_[index].row_shape;
    shape.insert(shape.begin(), steps_);
    tensors[columns_[index].name] = {columns_[index].type, shape,
                                     ByteSource::concatenate(std::move(parts))};
  }
  write_output(path, encode_safetensors(metadata, tensors));
}

}  // namespace rltrain
