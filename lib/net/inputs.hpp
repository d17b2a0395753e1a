// What input layers can show of an observation, and in which shapes.
#pragma once

#include "net/graph.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

/// "observation", and the name of each part.
Names input_names(const Spaces& spaces);

/// For one of `input_names`, or "action". It is in the `wanted` form if it can be, and otherwise
/// features. A part keeps its shape, but an image's channels come first; choices, and the whole
/// observation, are flat.
Layer input_layer(const std::string& name, const Spaces& spaces, InputSpec::Form wanted,
                  std::optional<bool> channels_last);

struct Image {
  Shape shape;              // [channels, height, width]
  std::size_t interleaved;  // As in InputSpec.
};

/// `shape` has at least two axes. Any before an image's own three, such as stacked frames, count as
/// more channels.
Image image_of(const Shape& shape, std::optional<bool> channels_last);

/// Bytes with two axes or reals with three, and at least 7 pixels each way.
bool is_image(const ObservationPart& part);

/// How many numbers a part becomes as features.
std::size_t feature_count(const ObservationPart& part);

/// How many values an element of `feed` can have; 0 unless it shows indices.
std::size_t choices_in(const InputSpec& feed, const Spaces& spaces);

}  // namespace rltrain
