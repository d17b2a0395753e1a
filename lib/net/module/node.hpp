// A layer in the torch engine. It computes only values: autograd supplies the gradients.
#pragma once

#include <map>
#include <vector>

#include "net/graph.hpp"
#include "net/module/tensors.hpp"

namespace rltrain::torch_backend {

/// What all nodes of an engine share. Each `forward` sets it.
struct NodeContext {
  std::vector<std::int64_t> step_sizes;  // The number of rows in each step.
  Tensor initial_states;
  PackedTensor continues;  // [rows, 1]: 0 where an episode starts, and otherwise 1.
  bool is_training = false;
};

class Node {
 public:
  Node(const Layer& layer, NodeContext& context) : layer(layer), context_(context) {}
  virtual ~Node() = default;

  /// Drops the previous batch's values.
  virtual void reset() { value = {}; }
  /// Computes `value` for all steps.
  virtual void forward_all() {
    for (std::size_t step = 0; step < context_.step_sizes.size(); ++step) forward_step(step);
  }
  /// Appends one step to `value`. Steps come in order.
  virtual void forward_step(std::size_t step) = 0;
  /// The layer's state after each row, detached. Called only for a layer that has state.
  virtual Tensor state() { return value.all().detach(); }
  /// Drops anything cached from earlier batches, when the parameters or autograd graph are stale.
  virtual void clear_cache() {}

  const Layer& layer;
  std::vector<Node*> inputs;
  TensorList parameters;  // In the shapes that they have in memory.
  PackedTensor value;
  /// For each buffer, by its offset, how much the latest pass lowered it.
  std::map<std::size_t, Tensor> buffer_changes;

 protected:
  const Tensor& input_at(std::size_t position, std::size_t step) {
    return inputs[position]->value.at(step, context_.step_sizes);
  }

  /// `source` one step before `step`, with zeros where an episode starts. Step 0 reads the initial
  /// state instead, in which `block` selects the state vector (an LSTM's h is 0, and c is 1).
  Tensor previous(PackedTensor& source, std::size_t step, std::size_t block = 0) {
    const std::vector<std::int64_t>& sizes = context_.step_sizes;
    const std::size_t width = layer.width();
    const Tensor before = step == 0
                              ? context_.initial_states.narrow(
                                    1, extent(layer.state.offset + block * width), extent(width))
                              : source.at(step - 1, sizes);
    return (before.size(0) == sizes[step] ? before : before.narrow(0, 0, sizes[step])) *
           context_.continues.at(step, sizes);
  }

  NodeContext& context_;
};

/// An input layer. The engine sets its value.
class InputNode final : public Node {
 public:
  using Node::Node;
  void forward_all() override {}
  void forward_step(std::size_t) override {}
};

/// A layer whose value is the activation of `Compute`(node, values of its inputs), row by row.
template <Tensor (*Compute)(const Node&, const TensorList&)>
class StatelessNode final : public Node {
 public:
  using Node::Node;

  void forward_all() override {
    TensorList x;
    for (Node* input : inputs) x.push_back(input->value.all());
    value.whole = activate(layer.activation, Compute(*this, x));
  }

  void forward_step(std::size_t step) override {
    TensorList x;
    for (std::size_t i = 0; i < inputs.size(); ++i) x.push_back(input_at(i, step));
    value.steps.push_back(activate(layer.activation, Compute(*this, x)));
  }
};

}  // namespace rltrain::torch_backend
