// Every layer kind on libtorch, and the table that finds one by its name in net/layers/table.cpp.
// In the functions, `x` holds the values of the layer's inputs, each [rows, width].
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string_view>

#include "net/layers/conv2d.hpp"
#include "net/layers/l1_norm.hpp"
#include "net/layers/layer_norm.hpp"
#include "net/module/encoder.hpp"
#include "net/module/node.hpp"

namespace rltrain::torch_backend {

inline Tensor dense(const Node& node, const TensorList& x) {
  return at::addmm(node.parameters[1], x[0], node.parameters[0]);
}

inline Tensor conv2d(const Node& node, const TensorList& x) {
  const Shape& image = node.inputs[0]->layer.shape;
  const auto& geometry = node.layer.settings_as<ConvGeometry>();
  const Tensor images =
      x[0].view({x[0].size(0), extent(image[0]), extent(image[1]), extent(image[2])});
  const std::int64_t kernel = extent(geometry.kernel);
  const std::array stride{extent(geometry.stride), extent(geometry.stride)};
  const std::array padding{extent(geometry.padding), extent(geometry.padding)};
  const Tensor weight = node.parameters[0].view({-1, extent(image[0]), kernel, kernel});
  return at::conv2d(images, weight, node.parameters[1], stride, padding).flatten(1);
}

inline Tensor layer_norm(const Node& node, const TensorList& x) {
  const TensorList& p = node.parameters;
  const std::int64_t size = p[0].numel();
  const Tensor groups = x[0].unflatten(1, {size, x[0].size(1) / size}).transpose(1, 2);
  return at::layer_norm(groups, {size}, p[0].flatten(), p[1].flatten(), layer_norm_epsilon)
      .transpose(1, 2)
      .flatten(1);
}

inline Tensor l1_norm(const Node&, const TensorList& x) {
  return x[0] / (x[0].abs().mean(1, true) + l1_norm_epsilon);
}

inline Tensor embedding(const Node& node, const TensorList& x) {
  return at::embedding(node.parameters[0], x[0].to(at::kLong)).flatten(1);
}

inline Tensor flatten(const Node&, const TensorList& x) { return x[0]; }
inline Tensor concat(const Node&, const TensorList& x) { return at::cat(x, 1); }
inline Tensor add(const Node&, const TensorList& x) {
  return std::accumulate(x.begin() + 1, x.end(), x[0]);
}
inline Tensor dropout(const Node&, const TensorList& x) { return x[0] * x[1]; }

inline Tensor dueling(const Node&, const TensorList& x) {
  const Tensor advantages = x[0].unflatten(1, {x[0].size(1) / x[1].size(1), x[1].size(1)});
  return (advantages - advantages.mean(1, true) + x[1].unsqueeze(1)).flatten(1);
}

inline Tensor categorical_mean(const Node& node, const TensorList& x) {
  const auto& atoms = node.layer.settings_as<std::vector<float>>();
  const Tensor logits = x[0].unflatten(1, {extent(node.layer.width()), extent(atoms.size())});
  return (logits.softmax(2) *
          at::linspace(atoms.front(), atoms.back(), logits.size(2), logits.options()))
      .sum(2);
}

/// The second input as [rows, count, item width].
inline Tensor items_of(const Node& node, const TensorList& x) {
  const std::int64_t width = node.parameters[1].size(0);
  return x[1].view({x[1].size(0), x[1].size(1) / width, width});
}

inline Tensor scores(const Node& node, const TensorList& x) {
  return at::bmm(items_of(node, x), dense(node, x).unsqueeze(2)).squeeze(2);
}

inline Tensor attention(const Node& node, const TensorList& x) {
  const Tensor scaled = scores(node, x) / std::sqrt(static_cast<double>(node.layer.width()));
  const Tensor weights = x.size() < 3
                             ? scaled.softmax(1)
                             : scaled.masked_fill(x[2] == 0, -1e30).softmax(1) * (x[2] != 0);
  return at::bmm(weights.unsqueeze(1), items_of(node, x)).squeeze(1);
}

class GruNode final : public Node {
 public:
  using Node::Node;

  void forward_step(std::size_t step) override {
    const TensorList& p = parameters;
    const Tensor x = input_at(0, step);
    value.steps.push_back(at::gru_cell(x, previous(value, step), p[0].t(), p[1].t(), p[2], p[3]));
  }
};

class LstmNode final : public Node {
 public:
  using Node::Node;

  void reset() override { value = cell_ = {}; }

  void forward_step(std::size_t step) override {
    const TensorList& p = parameters;
    const Tensor x = input_at(0, step);
    const auto [h, c] = at::lstm_cell(x, {previous(value, step, 0), previous(cell_, step, 1)},
                                      p[0].t(), p[1].t(), p[2], p[3]);
    value.steps.push_back(h);
    cell_.steps.push_back(c);
  }

  Tensor state() override {
    const Tensor hidden = value.all().detach();
    return at::cat({hidden, cell_.all().detach()}, 1);
  }

 private:
  PackedTensor cell_;
};

class MinGruNode final : public Node {
 public:
  using Node::Node;

  void reset() override { value = hidden_ = {}; }

  void forward_all() override {
    PackedTensor gates;
    gates.whole = dense(*this, {inputs[0]->value.all()});
    for (std::size_t step = 0; step < context_.step_sizes.size(); ++step)
      advance(step, gates.at(step, context_.step_sizes));
  }
  void forward_step(std::size_t step) override { advance(step, dense(*this, {input_at(0, step)})); }

  Tensor state() override { return hidden_.all().detach(); }

 private:
  void advance(std::size_t step, const Tensor& gates) {
    const TensorList blocks = gates.chunk(3, 1);
    hidden_.steps.push_back(previous(hidden_, step).lerp(blocks[0], blocks[1].sigmoid()));
    value.steps.push_back(input_at(0, step).lerp(hidden_.steps.back(), blocks[2].sigmoid()));
  }

  PackedTensor hidden_;
};

class PreviousNode final : public Node {
 public:
  using Node::Node;

  void forward_step(std::size_t step) override {
    value.steps.push_back(previous(inputs[0]->value, step));
  }
  Tensor state() override { return inputs[0]->value.all().detach(); }
};

template <class T>
std::unique_ptr<Node> make_node(const Layer& layer, NodeContext& context) {
  return std::make_unique<T>(layer, context);
}

struct TorchKind {
  std::string_view name;
  std::unique_ptr<Node> (*make_node)(const Layer&, NodeContext&);
};

inline constexpr TorchKind torch_kinds[] = {
    {"input", make_node<InputNode>},
    {"dense", make_node<StatelessNode<dense>>},
    {"conv2d", make_node<StatelessNode<conv2d>>},
    {"layer_norm", make_node<StatelessNode<layer_norm>>},
    {"l1_norm", make_node<StatelessNode<l1_norm>>},
    {"embedding", make_node<StatelessNode<embedding>>},
    {"gru", make_node<GruNode>},
    {"mingru", make_node<MinGruNode>},
    {"lstm", make_node<LstmNode>},
    {"previous", make_node<PreviousNode>},
    {"flatten", make_node<StatelessNode<flatten>>},
    {"concat", make_node<StatelessNode<concat>>},
    {"add", make_node<StatelessNode<add>>},
    {"dropout", make_node<StatelessNode<dropout>>},
    {"encoder", make_node<EncoderNode>},
    {"attention", make_node<StatelessNode<attention>>},
    {"scores", make_node<StatelessNode<scores>>},
    {"dueling", make_node<StatelessNode<dueling>>},
    {"categorical_mean", make_node<StatelessNode<categorical_mean>>},
};

/// Null if the table has no such row.
inline const TorchKind* find_kind(std::string_view name) {
  const TorchKind* found = std::ranges::find(torch_kinds, name, &TorchKind::name);
  return found == std::end(torch_kinds) ? nullptr : found;
}

}  // namespace rltrain::torch_backend
