// A layer in the fused engine, with its values and gradients for all rows of a pass.
#pragma once

#include <memory>
#include <vector>

#include "net/graph.hpp"
#include "net/network_inputs.hpp"
#include "simd/kernels.hpp"

namespace rltrain::fused {

/// What all nodes of an engine see.
struct Pass {
  const Graph& graph;
  const simd::Kernels& kernels;
  ParameterView parameters{};
  PackedSequence packed{};
  std::size_t rows = 0;
};

/// Consecutive steps of the timeline.
struct StepRange {
  std::span<const Range> steps;
  std::size_t first_step = 0;

  StepRange at(std::size_t step) const { return {steps.subspan(step, 1), first_step + step}; }

  Range rows() const { return {steps.front().offset, steps.back().end() - steps.front().offset}; }

  template <class T>
  MatrixView<T> of(MatrixView<T> all) const {
    return all.slice(rows().offset, rows().size);
  }
  Matrix of(MatrixBuffer& all) const { return of(all.view()); }
};

/// As it is, an input layer. Stretches come in order of time, and for `backward` in reverse.
class Node {
 public:
  Node(const Layer& layer, const Pass& pass)
      : layer(layer), pass_(pass), kernels_(pass.kernels), width_(layer.width()) {}
  virtual ~Node() = default;

  /// Makes room for the pass, and points `value` at it.
  virtual void prepare() {}
  virtual void forward(const StepRange&) {}
  virtual void write_state(Matrix /*states*/) {}
  /// Passes the stretch of `gradient`, which it may overwrite, on to the inputs that want one.
  virtual void backward(const StepRange&) {}
  /// Its parameters' gradient over all rows, after every `backward`.
  virtual void write_gradient(std::span<float> /*buffer*/) {}

  /// For its only reader, who then writes the gradient of its sums rather than of its value, which
  /// saves a pass.
  virtual simd::Slope hand_over_slope(const StepRange&) { return {}; }

  void expect_gradient(bool is_wanted);
  /// Takes one reader's share of the gradient, if it wants one.
  void receive(const StepRange& stretch, ConstMatrix share);

  const Layer& layer;
  std::vector<Node*> inputs;
  ConstMatrix value;
  MatrixBuffer gradient;
  bool wants_gradient = false;
  /// If not, it has one reader, who writes the gradient rather than adding to it.
  bool sums_gradients = false;

 protected:
  std::span<const float> parameter(std::size_t index) const {
    return layer.parameters[index].range.of(pass_.parameters.values);
  }

  const Pass& pass_;
  const simd::Kernels& kernels_;
  std::size_t width_;
};

/// A node whose value is the layer's activation of `sums_`.
class ActivatedNode : public Node {
 public:
  using Node::Node;
  void prepare() override;
  simd::Slope hand_over_slope(const StepRange& stretch) final;

 protected:
  Matrix outputs() { return slope_needs_input(layer.activation) ? outputs_.view() : sums_.view(); }
  void activate(const StepRange& stretch);
  /// Turns the stretch of `gradient` into that of the sums, in place.
  Matrix deactivate(const StepRange& stretch);

  MatrixBuffer sums_;  // Overwritten by the outputs, unless the slope needs them.

 private:
  MatrixBuffer outputs_;
  bool has_handed_over_slope_ = false;
};

std::unique_ptr<Node> make_add(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_attention(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_concat(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_conv2d(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_dense(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_dropout(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_embedding(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_encoder(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_gru(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_layer_norm(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_lstm(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_previous(const Layer& layer, const Pass& pass);
std::unique_ptr<Node> make_scores(const Layer& layer, const Pass& pass);

}  // namespace rltrain::fused
