// A network as data: layers with known shapes, and where their parameters lie. Every value is one
// row of floats for each sample, in row-major order; images are [channels, height, width].
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/parameters.hpp"
#include "base/text/strings.hpp"
#include "simd/activation.hpp"

namespace rltrain {

/// After `input`, in the order of `layer_kinds`.
enum class Op {
  input,
  dense,
  conv2d,
  layer_norm,
  embedding,
  gru,
  lstm,
  previous,
  flatten,
  concat,
  add,
  dropout,
  encoder,
  attention,
  scores
};

struct DropoutSpec {
  double rate = 0;
  /// One draw for each place on the last axis, which all such layers share for a whole episode.
  bool is_environmental = false;
  std::size_t spare = 0;  // So many at the end of the last axis are left alone.

  bool operator==(const DropoutSpec&) const = default;
};

/// What an input layer shows.
struct InputSpec {
  enum class Form {
    features,  // Parts of the observation end to end: choices one-hot, bytes from 0 to 1.
    image,     // One part, with its channels first.
    indices,   // One part's choices, counted from 0.
    items,     // Only asked for: features, but in the part's own shape.
    action,    // For a critic that judges one.
    noise      // A dropout's factors.
  };

  Form form = Form::features;
  std::vector<std::size_t> parts{};
  /// For an image: how many channels lie side by side in each of the part's pixels.
  std::size_t interleaved = 1;
  DropoutSpec dropout{};

  bool operator==(const InputSpec&) const = default;
};

struct Window {
  std::size_t kernel = 3;
  std::size_t stride = 1;
  std::size_t padding = 0;
};

/// A parameter, and how it starts.
struct LayerParameter : Parameter {
  enum class Start { constant, orthogonal, normal };

  Start start = Start::constant;
  double scale = 0;
};

inline constexpr float layer_norm_epsilon = 1e-5F;

struct Layer {
  std::string name;
  Op op = Op::input;
  /// Earlier layers of the same graph; only that of `previous` may be a later one.
  std::vector<std::size_t> inputs{};
  Shape shape{};
  Activation activation = Activation::linear;
  InputSpec feed{};
  Window window{};
  /// In PyTorch's order. Tied layers have the same ones.
  std::vector<LayerParameter> parameters{};
  /// What it carries from step to step, within the state of the uncut graph. An LSTM has h, then c.
  Range state{};

  std::size_t width() const { return element_count(shape); }
};

struct Graph {
  std::vector<Layer> layers;
  std::vector<std::size_t> outputs;
  /// The layers on a way from one `previous` to another, which must be run one step at a time. Each
  /// of the rest can take all steps at once.
  Range loop{};
  std::size_t state_width = 0;

  /// The graph of only those layers that the named outputs need, now or at a later step, with the
  /// outputs in that order.
  Graph subgraph(const Names& output_names) const;
  std::optional<std::size_t> find(std::string_view name) const;
  bool has_dropout() const;
  /// A tied parameter counts once.
  std::size_t parameter_count() const;

  /// `marked`, and all layers that those read, however indirectly.
  std::vector<bool> upstream(std::vector<bool> marked) const;
  /// `marked`, and all layers that read those.
  std::vector<bool> downstream(std::vector<bool> marked) const;

  template <class Predicate>
  std::vector<bool> mark(Predicate predicate) const {
    std::vector<bool> marked;
    for (const Layer& layer : layers) marked.push_back(predicate(layer));
    return marked;
  }
};

}  // namespace rltrain
