// Every layer kind on libtorch, and the table that finds one by its name in net/layers/table.cpp.
// In the functions, `x` holds the values of the layer's inputs, each [rows, width].
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string_view>

#include "net/layers/batch_norm.hpp"
#include "net/layers/conv2d.hpp"
#include "net/layers/l1_norm.hpp"
#include "net/layers/layer_norm.hpp"
#include "net/layers/pool.hpp"
#include "net/layers/self_attention.hpp"
#include "net/module/encoder.hpp"
#include "net/module/node.hpp"

namespace rltrain::torch_backend {

/// [rows, count × width] as [rows, count, width].
inline Tensor as_items(const Tensor& rows, std::int64_t width) {
  return rows.unflatten(1, {rows.size(1) / width, width});
}

inline Tensor affine(const Tensor& rows, const Tensor& weight, const Tensor& bias) {
  return rows.size(1) == weight.size(0)
             ? at::addmm(bias, rows, weight)
             : at::linear(as_items(rows, weight.size(0)), weight.t(), bias).flatten(1);
}

/// Along the last axis. Where `mask` is 0, so is the result.
inline Tensor masked_softmax(const Tensor& scores, const Tensor& mask) {
  return scores.masked_fill(mask == 0, -1e30).softmax(-1) * (mask != 0);
}

inline Tensor dense(const Node& node, const TensorList& x) {
  return affine(x[0], node.parameters[0], node.parameters[1]);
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
  const auto [items, size, pixels] = node.layer.settings_as<NormGeometry>();
  const Tensor groups =
      x[0].unflatten(1, {extent(items), extent(size), extent(pixels)}).transpose(2, 3);
  return at::layer_norm(groups, {extent(size)}, p[0].flatten(), p[1].flatten(), layer_norm_epsilon)
      .transpose(2, 3)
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
  return std::accumulate(x.begin() + 1, x.end(), x[0], [](const Tensor& sum, const Tensor& term) {
    return (as_items(sum, term.size(1)) + term.unsqueeze(1)).flatten(1);
  });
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
  return as_items(x[1], node.parameters[1].size(0));
}

inline Tensor scores(const Node& node, const TensorList& x) {
  return at::bmm(items_of(node, x), dense(node, x).unsqueeze(2)).squeeze(2);
}

inline Tensor attention(const Node& node, const TensorList& x) {
  const Tensor scaled = scores(node, x) / std::sqrt(static_cast<double>(node.layer.width()));
  const Tensor weights = x.size() < 3 ? scaled.softmax(1) : masked_softmax(scaled, x[2]);
  return at::bmm(weights.unsqueeze(1), items_of(node, x)).squeeze(1);
}

inline Tensor self_attention(const Node& node, const TensorList& x) {
  const TensorList& p = node.parameters;
  const std::int64_t count = extent(node.layer.item_count());
  const std::int64_t heads = extent(node.layer.settings_as<AttentionHeads>().count);
  const std::int64_t depth = extent(node.layer.shape.back()) / heads;
  const TensorList qkv = affine(x[0], p[0], p[1])
                             .unflatten(1, {count, 3, heads, depth})
                             .permute({2, 0, 3, 1, 4})
                             .unbind();
  Tensor logits =
      at::matmul(qkv[0], qkv[1].transpose(2, 3)) / std::sqrt(static_cast<double>(depth));
  if (x.size() > 2)
    logits = logits + x[2].unflatten(1, {count, count, heads}).permute({0, 3, 1, 2});
  const Tensor weights =
      x.size() < 2 ? logits.softmax(3) : masked_softmax(logits, as_items(x[1], count).unsqueeze(1));
  return affine(at::matmul(weights, qkv[2]).transpose(1, 2).flatten(1), p[2], p[3]);
}

inline Tensor mask(const Node& node, const TensorList& x) {
  const Tensor items = as_items(x[0], extent(node.layer.shape.back()));
  return items.masked_fill(x[1].unsqueeze(2) == 0, 0).flatten(1);
}

inline Tensor positions(const Node& node, const TensorList& x) {
  return x[0] + node.parameters[0].flatten();
}

inline Tensor pool(const Node& node, const TensorList& x) {
  const auto [reduction, count] = node.layer.settings_as<Pooling>();
  const std::int64_t sets = extent(node.layer.item_count());
  const Tensor items = x[0].unflatten(1, {sets, extent(count), extent(node.layer.shape.back())});
  const Tensor hidden = x.size() < 2 ? at::zeros_like(items, at::kBool)
                                     : x[1].unflatten(1, {sets, extent(count), 1}) == 0;
  if (reduction == Pooling::Reduction::max) {
    const Tensor largest = std::get<0>(items.masked_fill(hidden, -INFINITY).max(2));
    return largest.masked_fill(hidden.all(2), 0).flatten(1);
  }
  const Tensor sum = items.masked_fill(hidden, 0).sum(2);
  return (reduction == Pooling::Reduction::sum ? sum : sum / (~hidden).sum(2).clamp_min(1))
      .flatten(1);
}

class BatchNormNode final : public Node {
 public:
  using Node::Node;

  void forward_all() override {
    const Tensor x = inputs[0]->value.all();
    const TensorList& p = parameters;
    const TensorList running{p[2].clone(), p[3].clone()};
    const bool uses_batch = context_.is_training && layer.is_trainable() && x.size(0) > 1;
    value.whole =
        activate(layer.activation, at::batch_norm(x, p[0], p[1], running[0], running[1], uses_batch,
                                                  batch_norm_momentum, batch_norm_epsilon, false));
    for (std::size_t i = 0; layer.is_trainable() && i < 2; ++i)
      buffer_changes[layer.parameters[2 + i].range.offset] = p[2 + i] - running[i];
  }
  void forward_step(std::size_t) override {}  // It is never in the loop.
};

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
    {"batch_norm", make_node<BatchNormNode>},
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
    {"self_attention", make_node<StatelessNode<self_attention>>},
    {"pool", make_node<StatelessNode<pool>>},
    {"mask", make_node<StatelessNode<mask>>},
    {"positions", make_node<StatelessNode<positions>>},
    {"dueling", make_node<StatelessNode<dueling>>},
    {"categorical_mean", make_node<StatelessNode<categorical_mean>>},
};

/// Null if the table has no such row.
inline const TorchKind* find_kind(std::string_view name) {
  const TorchKind* found = std::ranges::find(torch_kinds, name, &TorchKind::name);
  return found == std::end(torch_kinds) ? nullptr : found;
}

}  // namespace rltrain::torch_backend
