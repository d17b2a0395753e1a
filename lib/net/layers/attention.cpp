// The kinds that match a query against items, attention and scores. Both compute
//     key = weight · query + bias,   score[i] = key · item[i].
// The items lie along all but the last axis of the second input.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/affine.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

class KeyMatchOptions : public LayerOptions {
 public:
  InputSpec::Form input_form(std::size_t position) const final {
    return std::array{InputSpec::Form::features, InputSpec::Form::items,
                      InputSpec::Form::mask}[std::min<std::size_t>(position, 2)];
  }

 protected:
  /// Adds the weight and bias that make the key, and returns the number of items.
  static std::size_t add_key_parameters(const BuildContext& context, Layer& layer, double gain) {
    const Layer& items = context.required_items(1);
    add_matrix(layer, "weight", items.shape.back(), context.inputs[0]->width(), gain);
    add_parameter(layer, "bias", {items.shape.back()}, Init::constant, 0);
    return items.item_count();
  }
};

struct AttentionOptions final : KeyMatchOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(
        fields,
        "The query, the items, and optionally a mask: an observation part whose zeros hide items");
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (inputs.size() != 2 && inputs.size() != 3)
      context.refuse("input", "needs [query, items] or [query, items, mask]");
    const std::size_t count = add_key_parameters(context, layer, 1);
    layer.shape = {context.inputs[1]->shape.back()};
    if (inputs.size() == 3) context.require_mask(2, {count});
  }
};

struct ScoresOptions final : KeyMatchOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields, "The query and the items");
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (inputs.size() != 2) context.refuse("input", "needs [query, items]");
    layer.shape = {add_key_parameters(context, layer, context.default_gain)};
  }
};

/// What both kinds share. Its first two inputs are the query and the items.
class KeyMatchNode : public Node {
 public:
  KeyMatchNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context),
        item_width_(layer.parameters[0].shape[0]),
        count_(context.graph.layers[layer.inputs[1]].width() / item_width_),
        affine_(layer.parameters[0], layer.parameters[1], context) {}

  void prepare() override {
    keys_.reshape(context_.rows, item_width_);
    value = outputs_.reshape(context_.rows, width_);
  }

  void forward(const StepRange& steps) final {
    affine_.forward(steps.of(inputs[0]->value), steps.of(keys_));
    for (std::size_t row = steps.rows().offset; row < steps.rows().end(); ++row) forward_row(row);
  }

  void backward(const StepRange& steps) final {
    key_gradient_.reshape(context_.rows, item_width_);
    std::ranges::fill(steps.of(key_gradient_).flat(), 0.0F);
    if (Node& items = *inputs[1]; items.needs_gradient && !items.accumulates_gradient)
      std::ranges::fill(steps.of(items.gradient).flat(), 0.0F);
    for (std::size_t row = steps.rows().offset; row < steps.rows().end(); ++row) backward_row(row);
    affine_.backward(steps.of(key_gradient_), *inputs[0], steps);
  }

  void write_parameter_gradient(std::span<float> gradients) final {
    affine_.write_parameter_gradient(inputs[0]->value, key_gradient_.view(), gradients);
  }

 protected:
  /// Computes a row's output from its key.
  virtual void forward_row(std::size_t row) = 0;
  /// Adds to the gradients of a row's key and items, given its output's gradient.
  virtual void backward_row(std::size_t row) = 0;

  std::span<const float> item(std::size_t row, std::size_t index) const {
    return inputs[1]->value.row(row).subspan(index * item_width_, item_width_);
  }
  float score(std::size_t row, std::size_t index) {
    return kernels_.dot(item(row, index), keys_.view().row(row).data());
  }
  void backward_score(std::size_t row, std::size_t index, float score_gradient) {
    kernels_.add_scaled(score_gradient, item(row, index).data(), key_gradient_.view().row(row));
    add_item_gradient(row, index, score_gradient, keys_.view().row(row));
  }
  void add_item_gradient(std::size_t row, std::size_t index, float factor,
                         std::span<const float> vector) {
    if (!inputs[1]->needs_gradient) return;
    kernels_.add_scaled(
        factor, vector.data(),
        inputs[1]->gradient.view().row(row).subspan(index * item_width_, item_width_));
  }

  std::size_t item_width_, count_;
  MatrixBuffer outputs_;

 private:
  Affine affine_;
  MatrixBuffer keys_, key_gradient_;
};

class ScoresNode final : public KeyMatchNode {
 public:
  using KeyMatchNode::KeyMatchNode;

 private:
  void forward_row(std::size_t row) override {
    for (std::size_t i = 0; i < count_; ++i) outputs_.view().row(row)[i] = score(row, i);
  }
  void backward_row(std::size_t row) override {
    for (std::size_t i = 0; i < count_; ++i) backward_score(row, i, gradient.view().row(row)[i]);
  }
};

/// output = Σ p[i] item[i], with p = softmax(score / sqrt(item width)). An optional third input is
/// a mask: the items where it is 0 are left out.
class AttentionNode final : public KeyMatchNode {
 public:
  using KeyMatchNode::KeyMatchNode;

  void prepare() override {
    KeyMatchNode::prepare();
    weights_.reshape(context_.rows, count_);
  }

 private:
  float score_scale() const { return 1 / std::sqrt(static_cast<float>(item_width_)); }

  std::span<const std::size_t> unmasked_items(std::size_t row) {
    unmasked_.clear();
    for (std::size_t i = 0; i < count_; ++i) {
      if (inputs.size() < 3 || inputs[2]->value.row(row)[i] != 0) unmasked_.push_back(i);
    }
    return unmasked_;
  }

  void forward_row(std::size_t row) override {
    const std::span<float> output = outputs_.view().row(row);
    std::ranges::fill(output, 0.0F);
    const std::span<const std::size_t> unmasked = unmasked_items(row);
    if (unmasked.empty()) return;
    const std::span<float> weights = weights_.view().row(row).first(unmasked.size());
    for (std::size_t k = 0; k < unmasked.size(); ++k)
      weights[k] = score_scale() * score(row, unmasked[k]);
    const float largest = std::ranges::max(weights);
    for (float& weight : weights) weight -= largest;
    kernels_.exp(weights.data(), weights);
    kernels_.scale(1 / std::accumulate(weights.begin(), weights.end(), 0.0F), weights.data(),
                   weights);
    for (std::size_t k = 0; k < unmasked.size(); ++k)
      kernels_.add_scaled(weights[k], item(row, unmasked[k]).data(), output);
  }

  // With g the output's gradient, scaled score i has the gradient
  //     p[i] (g · item[i] - g · output).
  void backward_row(std::size_t row) override {
    const std::span<const float> output_gradient = gradient.view().row(row);
    const float mean = kernels_.dot(output_gradient, value.row(row).data());
    const float* weight = weights_.view().row(row).data();
    for (const std::size_t i : unmasked_items(row)) {
      backward_score(
          row, i,
          score_scale() * *weight * (kernels_.dot(output_gradient, item(row, i).data()) - mean));
      add_item_gradient(row, i, *weight++, output_gradient);
    }
  }

  MatrixBuffer weights_;  // For each row, p of its unmasked items.
  std::vector<std::size_t> unmasked_;
};

/// [count, width]
Shape items_shape(const Layer& items) { return {items.item_count(), items.shape.back()}; }

std::string export_scores(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Shape items = items_shape(onnx.input_layer(1));
  const std::string key = builder.reshape(onnx.affine(onnx.inputs[0], 0, 1), {items[1], 1});
  return builder.reshape(builder.op("MatMul", {builder.reshape(onnx.inputs[1], items), key}),
                         {items[0]});
}

std::string export_attention(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Names& inputs = onnx.inputs;
  const Shape items = items_shape(onnx.input_layer(1));
  const std::string scores = builder.op(
      "Mul", {export_scores(onnx), builder.number(1 / std::sqrt(static_cast<double>(items[1])))});
  const std::string weights = builder.softmax(scores, inputs.size() < 3 ? "" : inputs[2]);
  return builder.reshape(builder.op("MatMul", {builder.reshape(weights, {1, items[0]}),
                                               builder.reshape(inputs[1], items)}),
                         {items[1]});
}

const CFunction c_score{"score", R"(
static void score(const float* key, const float* items, long count, long width, float* scores) {
  for (long i = 0; i < count; ++i) {
    scores[i] = 0.0f;
    for (long j = 0; j < width; ++j) scores[i] += key[j] * items[i * width + j];
  }
})"};

const CFunction c_attend{"attend",
                         R"(
/* The mean of the items that `shown` does not hide, under the softmax of their scores. */
static void attend(const float* scores, const float* items, const float* shown, long count,
                   long width, float* y) {
  float largest = -INFINITY, total = 0.0f;
  for (long i = 0; i < count; ++i) {
    if (!shown || shown[i] != 0.0f) largest = fmaxf(largest, scores[i]);
  }
  zero(width, y);
  for (long i = 0; i < count; ++i) {
    if (shown && shown[i] == 0.0f) continue;
    const float weight = expf((scores[i] - largest) / sqrtf((float)width));
    total += weight;
    for (long j = 0; j < width; ++j) y[j] += weight * items[i * width + j];
  }
  for (long j = 0; total > 0.0f && j < width; ++j) y[j] /= total;
})",
                         {&c_zero}};

void write_scores_to(const CLayer& c, const std::string& scores) {
  const Shape items = items_shape(c.input_layer(1));
  const std::string key = c.temporary(items[1]);
  c.affine(c.inputs[0], 0, 1, key);
  c.writer.call(c_score, key, c.inputs[1], items[0], items[1], scores);
}

void write_scores(const CLayer& c) { write_scores_to(c, c.output); }

void write_attention(const CLayer& c) {
  const Shape items = items_shape(c.input_layer(1));
  const std::string scores = c.temporary(items[0]);
  write_scores_to(c, scores);
  c.writer.call(c_attend, scores, c.inputs[1], c.inputs.size() < 3 ? "0" : c.inputs[2], items[0],
                items[1], c.output);
}

}  // namespace

extern const LayerKind attention_layer{
    .name = "attention",
    .help = "Scaled dot-product attention of a query over items",
    .make_options = make_layer_options<AttentionOptions>,
    .make_node = make_node<AttentionNode>,
    .export_onnx = export_attention,
    .export_c = write_attention,
};

extern const LayerKind scores_layer{
    .name = "scores",
    .help = "For each item, its dot product with weight * query + bias",
    .make_options = make_layer_options<ScoresOptions>,
    .make_node = make_node<ScoresNode>,
    .export_onnx = export_scores,
    .export_c = write_scores,
};

}  // namespace rltrain
