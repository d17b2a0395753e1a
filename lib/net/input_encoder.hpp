#pragma once

#include "base/random.hpp"
#include "net/graph.hpp"
#include "net/network_inputs.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

/// Computes one input layer, for either back end. Only here do bytes become floats.
class InputEncoder {
 public:
  InputEncoder(const Layer& layer, const Spaces& spaces);

  /// It holds until the next call, and may be a view of `inputs`.
  ConstMatrix feed(const NetworkInputs& inputs);

 private:
  struct Source {
    ObservationPart part;
    Range cells;
    std::size_t width;
  };

  void write(const Source& source, std::span<const float> cells, std::span<float> values) const;
  void write_noise(std::uint64_t seed, std::span<float> factors) const;

  InputSpec feed_;
  std::size_t width_;
  std::size_t pixels_;    // Of an image's one channel.
  std::size_t channels_;  // The last axis.
  Seed own_seed_;
  std::vector<Source> sources_;
  bool is_whole_row_;
  MatrixBuffer values_;
};

}  // namespace rltrain
