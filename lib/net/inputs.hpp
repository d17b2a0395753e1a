// The input layers that an observation space offers, and their shapes.
#pragma once

#include <map>

#include "net/graph.hpp"
#include "rl/running_mean_std.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Maps an input's name ("observation", "state", or the name of one part) to the indices of the
/// observation parts that it covers.
using InputParts = std::map<std::string, std::vector<std::size_t>, std::less<>>;
InputParts input_parts(const Spaces& spaces);
Names input_names(const InputParts& parts);

/// The input layer for one of `parts`, or for "action". It has the `wanted` form if the part
/// allows that, and otherwise holds features. A named part keeps its shape, except that an image's
/// channels come first. One-hot choices and the whole observation are flat.
Layer input_layer(const std::string& name, const Spaces& spaces, const InputParts& parts,
                  InputSpec::Form wanted, std::optional<bool> channels_last);

/// The reals that the graph reads as sets and as masks.
ColumnTies column_ties(const Graph& graph, const Spaces& spaces);

/// Sets `bytes_at` for each uint8 image whose readers can all decode bytes. After this, the graph
/// works only with the fused back end.
void keep_images_as_bytes(Graph& graph, const Spaces& spaces);

struct Image {
  Shape shape;              // [channels, height, width]
  std::size_t interleaved;  // As in InputSpec.
};

/// `shape` has at least two axes. Axes before the last three, such as stacked frames, count as more
/// channels.
Image image_of(const Shape& shape, std::optional<bool> channels_last);

/// An image is bytes with two or more axes, or reals with three or more, and at least 7 by 7.
bool is_image(const ObservationPart& part);

/// A part's width once it is encoded as features.
std::size_t feature_count(const ObservationPart& part);

/// The number of values that an element of `layer` can take if it holds indices, and otherwise 0.
std::size_t choices_in(const Layer& layer, const Spaces& spaces);

}  // namespace rltrain
