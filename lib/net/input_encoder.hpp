#pragma once

#include "base/random.hpp"
#include "device/device.hpp"
#include "net/graph.hpp"
#include "net/network_inputs.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Writes the environmental dropout mask over the last axis, for the episode with `seed`.
void write_environmental_mask(const DropoutSpec& dropout, std::uint64_t seed,
                              std::span<float> mask);

/// Turns bytes into [channels, `pixels`] from 0 to 1. `interleaved` is as in InputSpec.
void decode_image(const std::uint8_t* bytes, std::size_t pixels, std::size_t interleaved,
                  std::span<float> image);

/// Computes the value of one input layer, for either back end.
class InputEncoder {
 public:
  /// `layout` is the row layout of `spaces`.
  InputEncoder(const Layer& layer, const Spaces& spaces, const RowLayout& layout);

  /// The result is valid until the next call, and may be a view of `inputs`.
  ConstMatrix encode(const NetworkInputs& inputs);
  /// This layer's value for all rows of `origin`, on the device. It is encoded and uploaded unless
  /// it is cached. Null if there is no cache, or if the layer does not read observations.
  const DeviceBuffer* resident(const BatchOrigin& origin, Device& device);

 private:
  struct Source {
    ObservationPart part;
    Range columns;      // In a row of observations.
    std::size_t width;  // After encoding.
  };

  ConstMatrix encode_actions(ConstMatrix actions);
  void write(const Source& source, std::span<const float> columns, std::span<float> values) const;
  void write_noise(std::uint64_t seed, std::span<float> factors) const;

  std::string name_;  // In a DeviceCache, where one part may be in several forms.
  InputSpec spec_;
  std::size_t width_;
  std::size_t pixels_;  // In each channel of an image; otherwise 0.
  std::size_t last_axis_;
  Seed noise_seed_;  // Unused for environmental dropout.
  std::vector<Source> sources_;
  std::vector<ActionPart> action_parts_;  // Empty unless an action has choices to encode.
  bool is_passthrough_;                   // The observation's row needs no encoding.
  MatrixBuffer values_;
};

}  // namespace rltrain
