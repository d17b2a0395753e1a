// A network as data: layers with known shapes, in an order in which they can be computed.
#pragma once

#include <optional>
#include <vector>

#include "base/text/strings.hpp"
#include "net/layer.hpp"

namespace rltrain {

/// The precision of GEMM operands. Everything else is float32.
enum class Precision { float32, bf16 };

struct Graph {
  std::vector<Layer> layers;
  std::vector<std::size_t> outputs;
  /// The layers that must run one step at a time: each layer that reads the previous step, and each
  /// layer on a path between two of them. Every other layer takes all steps at once.
  Range loop{};
  /// The width of the whole network's recurrent state. A subgraph keeps it.
  std::size_t state_width = 0;
  Precision precision = Precision::float32;

  /// The layers that the named outputs need, at this step or a later one. The result's outputs are
  /// in the order given, and its `loop` is set.
  Graph subgraph(const Names& output_names) const;
  std::optional<std::size_t> find(std::string_view name) const;
  /// Whether any layer takes a noise input, and so needs `NetworkInputs::seeds` in training.
  bool has_dropout() const;
  /// The first layer that runs the user's code, or null.
  const Layer* python_layer() const;
  /// The names of the layers that have recurrent state.
  Names recurrent_layers() const;
  /// A tied parameter counts once.
  std::size_t parameter_count() const;
  /// An estimate of the multiply-adds in a forward pass over one row.
  std::size_t multiply_adds() const;

  /// The `marked` layers, and all that they read, directly or not.
  std::vector<bool> upstream(std::vector<bool> marked) const;
  /// The `marked` layers, and all that read them, directly or not.
  std::vector<bool> downstream(std::vector<bool> marked) const;

  template <class Predicate>
  std::vector<bool> mark(Predicate predicate) const {
    std::vector<bool> marked;
    for (const Layer& layer : layers) marked.push_back(predicate(layer));
    return marked;
  }
};

}  // namespace rltrain
