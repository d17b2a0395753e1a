// A layer in the fused engine. It holds its value and gradient for every row of the batch.
#pragma once

#include <memory>
#include <vector>

#include "net/graph.hpp"
#include "net/network_inputs.hpp"
#include "simd/kernels.hpp"

namespace rltrain::fused {

/// What all nodes of an engine share. Each `forward` and `backward` sets what concerns it.
struct NodeContext {
  const Graph& graph;
  const simd::Kernels& kernels;
  ParameterView parameters{};
  PackedSequence packed{};
  std::size_t rows = 0;
  bool is_training = false, wants_parameter_gradient = false;
  /// Scratch for GEMM operands. All nodes share it, so that it stays in the cache.
  mutable MatrixBuffer left_factor{}, right_factor{};
};

/// Consecutive steps of the batch's PackedSequence. Their rows are consecutive too.
struct StepRange {
  std::span<const Range> step_rows;
  std::size_t first_step = 0;

  StepRange at(std::size_t step) const { return {step_rows.subspan(step, 1), first_step + step}; }

  Range rows() const {
    return {step_rows.front().offset, step_rows.back().end() - step_rows.front().offset};
  }

  /// These steps' rows of a matrix that has all rows of the batch.
  template <class T>
  MatrixView<T> of(MatrixView<T> all) const {
    return all.slice(rows().offset, rows().size);
  }
  Matrix of(MatrixBuffer& all) const { return of(all.view()); }
};

/// `forward` gets its step ranges in order of time, and `backward` in reverse. The base class
/// itself serves as an input layer.
class Node {
 public:
  Node(const Layer& layer, const NodeContext& context)
      : layer(layer), context_(context), kernels_(context.kernels), width_(layer.width()) {}
  virtual ~Node() = default;

  /// Sizes the buffers for the batch, and points `value` at the output.
  virtual void prepare() {}
  virtual void forward(const StepRange&) {}
  /// Writes the layer's columns of the state after each row.
  virtual void write_state(Matrix /*states*/) {}
  /// Propagates these steps of `gradient` to the inputs that need one. May overwrite `gradient`.
  virtual void backward(const StepRange&) {}
  /// Writes its parameters' gradient, summed over all rows, into a buffer that mirrors the
  /// parameters. Called once all `backward` calls are done.
  virtual void write_parameter_gradient(std::span<float> /*gradients*/) {}

  /// Lets the node's only reader apply the activation's derivative as it writes `gradient`, which
  /// saves one pass. `gradient` is then the pre-activations' gradient.
  virtual simd::ActivationDerivative delegate_derivative(const StepRange&) { return {}; }

  /// Lets the node's only reader compute just the columns of `gradient` that the node's inputs
  /// need. Returns that range. Until the next `prepare_gradient`, `gradient` has only those
  /// columns.
  virtual Range narrow_gradient() { return {0, width_}; }

  /// Sets `needs_gradient`, and sizes `gradient` if it is needed.
  void prepare_gradient(bool is_needed);
  /// Takes one reader's term of `gradient`. Does nothing unless `needs_gradient`.
  void receive_gradient(const StepRange& steps, ConstMatrix term);

  const Layer& layer;
  std::vector<Node*> inputs;
  ConstMatrix value;
  MatrixBuffer gradient;
  bool needs_gradient = false;
  /// Readers add to `gradient`. If false, the node has one reader, which overwrites it.
  bool accumulates_gradient = false;

 protected:
  std::span<const float> parameter(std::size_t index) const {
    return layer.parameters[index].range.of(context_.parameters.values);
  }

  const NodeContext& context_;
  const simd::Kernels& kernels_;
  std::size_t width_;
};

/// A node whose value is the layer's activation of `preactivations_`.
class ActivatedNode : public Node {
 public:
  using Node::Node;
  void prepare() override;
  simd::ActivationDerivative delegate_derivative(const StepRange& steps) final;

 protected:
  Matrix outputs() {
    return derivative_needs_input(layer.activation) ? outputs_.view() : preactivations_.view();
  }
  void activate(const StepRange& steps);
  /// Turns these steps of `gradient` into the pre-activations' gradient, in place.
  Matrix backward_activation(const StepRange& steps);

  /// The outputs overwrite the pre-activations, unless the activation's derivative needs them.
  MatrixBuffer preactivations_;

 private:
  MatrixBuffer outputs_;
  bool has_delegated_derivative_ = false;
};

/// For `LayerKind::make_node`.
template <class T>
std::unique_ptr<Node> make_node(const Layer& layer, const NodeContext& context) {
  return std::make_unique<T>(layer, context);
}

}  // namespace rltrain::fused
