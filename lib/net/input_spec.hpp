#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace rltrain {

struct DropoutSpec {
  double rate = 0;
  /// Environmental dropout draws one mask over the last axis. All environmental dropout layers
  /// share that mask for a whole episode.
  bool is_environmental = false;
  std::size_t spare = 0;  // The last `spare` elements of the last axis are never dropped.

  bool operator==(const DropoutSpec&) const = default;
};

/// The settings of an input layer: where its value comes from, and how it is encoded.
struct InputSpec {
  enum class Form {
    features,  // Observation parts, concatenated. Choices are one-hot, and bytes scaled to [0, 1].
    image,     // One part, as [channels, height, width].
    indices,   // One part's choices, counted from 0.
    items,     // Only ever requested: it yields `features` as [..., items, width].
    shaped,    // Only ever requested: it yields an `image`, or `features` in the part's own shape.
    mask,      // Only ever requested: it yields `indices`, or reals in the part's own shape.
    action,    // The action that a critic evaluates. Choices are one-hot.
    noise      // A dropout mask: 0 or 1 / (1 - rate) for each element.
  };

  Form form = Form::features;
  std::vector<std::size_t> parts{};  // Indices into `Spaces::observation`.
  /// For a channels-last image, the number of channels in each pixel. Otherwise 1.
  std::size_t interleaved = 1;
  /// Where the part is read as a set, the width of an item. Otherwise 0.
  std::size_t item_width = 0;
  bool is_mask = false;
  DropoutSpec dropout{};
  /// If set, the image is not encoded: the layer's value is the whole observation, in which the
  /// image's bytes start at this column.
  std::optional<std::size_t> bytes_at{};

  bool reads_observations() const { return form != Form::action && form != Form::noise; }
  bool operator==(const InputSpec&) const = default;
};

}  // namespace rltrain
