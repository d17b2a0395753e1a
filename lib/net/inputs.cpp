#include "net/inputs.hpp"

#include <algorithm>

#include "net/layers/table.hpp"

namespace rltrain {
namespace {

using Form = InputSpec::Form;
using Type = ObservationPart::Type;

Shape with_an_axis(Shape shape) { return shape.empty() ? Shape{1} : shape; }

/// A vector's numbers are items of width 1.
Shape as_items(Shape shape) {
  shape.resize(std::max<std::size_t>(shape.size(), 2), 1);
  return shape;
}

/// A part of choices as one-hot items. It is flat unless all its items have the same choices.
Shape one_hot_items(const ObservationPart& part) {
  Shape shape = as_items(part.shape);
  const std::size_t each = shape.back(), features = feature_count(part);
  for (std::size_t i = each; i < part.size(); ++i) {
    if (part.choices_at(i) != part.choices_at(i - each)) return {features};
  }
  shape.back() = features / (part.size() / each);
  return shape;
}

/// Images tend to be square, and to have fewer channels than pixels along a side.
bool seems_channels_last(std::span<const std::size_t, 3> shape) {
  if ((shape[0] == shape[1]) != (shape[1] == shape[2])) return shape[0] == shape[1];
  return shape[2] <= shape[0];
}

}  // namespace

InputParts input_parts(const Spaces& spaces) {
  InputParts parts;
  for (std::size_t i = 0; i < spaces.observation.size(); ++i) {
    const ObservationPart& part = spaces.observation[i];
    parts[std::string(part.root())].push_back(i);
    if (part.name != part.root()) parts[part.name].push_back(i);
  }
  return parts;
}

Names input_names(const InputParts& parts) {
  Names names;
  for (const auto& [name, positions] : parts) names.push_back(name);
  return names;
}

Layer input_layer(const std::string& name, const Spaces& spaces, const InputParts& parts,
                  Form wanted, std::optional<bool> channels_last) {
  InputSpec spec;
  const auto with_shape = [&](Shape shape) {
    return Layer{.name = name, .kind = &input_kind, .shape = std::move(shape), .settings = spec};
  };
  if (name == "action") {
    spec.form = Form::action;
    std::size_t width = 0;
    for (const ActionPart& part : spaces.action) width += std::max(part.choices, part.width());
    return with_shape({width});
  }
  std::size_t features = 0;
  spec.parts = parts.at(name);
  for (const std::size_t i : spec.parts) features += feature_count(spaces.observation[i]);
  if (spec.parts.size() > 1) return with_shape({features});

  const ObservationPart& part = spaces.observation[spec.parts[0]];
  spec.is_mask = wanted == Form::mask;
  if (part.type == Type::choice) {
    if (wanted == Form::items) return with_shape(one_hot_items(part));
    if (wanted != Form::indices && !spec.is_mask) return with_shape({features});
    spec.form = Form::indices;
    return with_shape(part.shape);
  }
  if (spec.is_mask) return with_shape(with_an_axis(part.shape));
  if (wanted == Form::items) {
    spec.item_width = as_items(part.shape).back();
    return with_shape(as_items(part.shape));
  }
  const bool keeps_shape = name != part.root() || wanted == Form::shaped || wanted == Form::indices;
  if ((wanted == Form::image && part.shape.size() >= 2) || (keeps_shape && is_image(part))) {
    const Image image = image_of(part.shape, channels_last);
    spec.form = Form::image;
    spec.interleaved = image.interleaved;
    return with_shape(image.shape);
  }
  return with_shape(keeps_shape ? with_an_axis(part.shape) : Shape{features});
}

ColumnTies column_ties(const Graph& graph, const Spaces& spaces) {
  const RowLayout layout = spaces.row_layout();
  ColumnTies ties;
  for (const Layer& layer : graph.layers) {
    if (!layer.is_input(Form::features)) continue;
    const InputSpec& spec = layer.input_spec();
    if (spaces.observation[spec.parts[0]].type != Type::real) continue;
    const Range columns = layout.parts[spec.parts[0]];
    if (spec.item_width > 0) ties.sets.push_back({columns, spec.item_width});
    if (spec.is_mask) ties.masks.push_back(columns);
  }
  return ties;
}

void keep_images_as_bytes(Graph& graph, const Spaces& spaces) {
  std::vector<bool> needs_floats(graph.layers.size());
  for (const Layer& layer : graph.layers) {
    for (const std::size_t input : layer.inputs)
      needs_floats[input] = needs_floats[input] || !layer.kind->reads_bytes;
  }
  for (std::size_t i = 0; i < graph.layers.size(); ++i) {
    if (needs_floats[i] || !graph.layers[i].is_input(Form::image)) continue;
    InputSpec spec = graph.layers[i].input_spec();
    if (spaces.observation[spec.parts[0]].type != Type::byte) continue;
    spec.bytes_at = spaces.row_layout().parts[spec.parts[0]].offset;
    graph.layers[i].settings = spec;
  }
}

Image image_of(const Shape& shape, std::optional<bool> channels_last) {
  const std::span<const std::size_t> axes = shape;
  const bool is_last =
      axes.size() > 2 && channels_last.value_or(seems_channels_last(axes.last<3>()));
  const auto plane = is_last ? axes.last<3>().first<2>() : axes.last<2>();
  return {{element_count(shape) / (plane[0] * plane[1]), plane[0], plane[1]},
          is_last ? shape.back() : 1};
}

bool is_image(const ObservationPart& part) {
  // A stack of vectors has two axes too, but seldom as many as 7 frames.
  constexpr std::size_t least_side = 7;
  const std::size_t least_rank = part.type == Type::byte ? 2 : 3;
  if (part.type == Type::choice || part.shape.size() < least_rank) return false;
  const Shape image = image_of(part.shape, std::nullopt).shape;
  return std::min(image[1], image[2]) >= least_side;
}

std::size_t feature_count(const ObservationPart& part) {
  if (part.type != Type::choice) return part.size();
  std::size_t count = 0;
  for (std::size_t i = 0; i < part.size(); ++i) count += part.choices_at(i);
  return count;
}

std::size_t choices_in(const Layer& layer, const Spaces& spaces) {
  if (!layer.is_input(Form::indices)) return 0;
  const ObservationPart& part = spaces.observation[layer.input_spec().parts[0]];
  std::size_t most = 0;
  for (std::size_t i = 0; i < part.low.size(); ++i) most = std::max(most, part.choices_at(i));
  return most;
}

}  // namespace rltrain
