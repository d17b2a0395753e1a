// Exports a graph's layers as C. Every value is an array of floats, known by a pointer expression.
#pragma once

#include <functional>

#include "net/export/c_writer.hpp"
#include "net/graph.hpp"

namespace rltrain {

/// affine(x, inputs, weight, bias, outputs, y)
extern const CFunction c_affine;

/// One layer that is being exported: the argument of `LayerKind::export_c`.
struct CLayer {
  CWriter& writer;
  const Graph& graph;
  const Layer& layer;
  std::span<const float> parameters;  // The whole buffer.
  Names inputs;                       // The values of `layer.inputs`.
  std::string output;                 // It overlaps no input.
  std::string state;                  // The layer's recurrent state, which it updates in place.
  std::vector<Range>& temporaries;

  const Layer& input_layer(std::size_t position) const {
    return graph.layers[layer.inputs[position]];
  }
  /// One of the layer's parameters as a constant, in the shape that it has in memory.
  std::string parameter(std::size_t index) const;
  /// Scratch memory that is released when the layer is done.
  std::string temporary(std::size_t size) const {
    return CWriter::pointer_to(temporaries.emplace_back(writer.allocate(size)));
  }
  /// y = x · weight + bias for each of the `items` in x, given the indices of the two parameters.
  void affine(const std::string& x, std::size_t weight, std::size_t bias, const std::string& y,
              std::size_t items = 1) const;

  /// Given a pointer to the first item and an item's width, points to the current item.
  using ItemPointer = std::function<std::string(const std::string&, std::size_t)>;
  /// Puts the statements that `body` writes in a loop, unless `count` is 1.
  void for_each_item(std::size_t count, const std::function<void(const ItemPointer&)>& body) const;
};

struct CNetwork {
  std::string output;          // The graph's first output.
  std::size_t recurrent_size;  // Floats in `state->memory`, the recurrent state.
};

/// Writes one step of `graph`. `export_input` computes an input layer at the pointer given.
CNetwork write_layers(CWriter& writer, const Graph& graph, std::span<const float> parameters,
                      const std::function<void(const Layer&, const std::string&)>& export_input);

}  // namespace rltrain
