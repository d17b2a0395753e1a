// A network as data: layers with known shapes, and where their parameters lie.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/parameters.hpp"
#include "base/text.hpp"
#include "simd/activation.hpp"

namespace rltrain {

struct Layer {
  std::string name;
  /// An earlier layer of the same graph; the observation if unset.
  std::optional<std::size_t> input;
  std::size_t input_width = 0;
  std::size_t width = 0;
  Activation activation = Activation::linear;
  double gain = 1;
  Range weight{};
  Range bias{};
};

struct Graph {
  std::size_t observation_width = 0;
  /// Each after its input.
  std::vector<Layer> layers;
  std::vector<std::size_t> outputs;

  /// The graph of only those layers that the named outputs need, with the outputs in that order.
  Graph cut(const Names& output_names) const;
  std::optional<std::size_t> find(std::string_view name) const;
  std::size_t parameter_count() const;
};

}  // namespace rltrain
