// Multi-head self-attention (Vaswani et al., 2017), with the parameters of PyTorch's
// MultiheadAttention. In each head, item i takes  Σ_j softmax_j(q[i] · k[j] / sqrt(depth) +
// bias[i, j]) v[j]  over the items j that the mask shows it.
#include "net/layers/self_attention.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/affine.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

constexpr std::size_t most_attending_items = 4096;

std::size_t heads_of(const Layer& layer) { return layer.settings_as<AttentionHeads>().count; }

struct SelfAttentionOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields,
                   "The items [N, W]; optionally a mask, an observation part [N] or [N, N] whose "
                   "zeros hide items; and after that a bias for the scores, [N, N, heads]");
    fields.add("heads", heads, "The number of heads, which must divide W").at_least(1);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t position) const override {
    return position == 1 ? InputSpec::Form::mask : InputSpec::Form::items;
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (inputs.size() > 3)
      context.refuse("input", "needs [items], [items, mask] or [items, mask, bias]");
    layer.shape = context.required_items(0).shape;
    const std::size_t count = layer.item_count(), width = layer.shape.back();
    if (count > most_attending_items) {
      context.refuse("input",
                     fmt::format("has {} items; the limit is {}", count, most_attending_items));
    }
    if (width % heads != 0) {
      context.refuse("heads", fmt::format("cannot split a width of {} into {} heads", width, heads),
                     "put a dense layer with per_item = true below it");
    }
    if (inputs.size() > 1) context.require_mask(1, {count, count * count});
    if (inputs.size() > 2 && context.inputs[2]->width() != count * count * heads) {
      context.refuse("input", fmt::format("needs a bias of [{0}, {0}, {1}], but reads {2}", count,
                                          heads, describe_input(*context.inputs[2])));
    }
    layer.settings = AttentionHeads{heads};
    add_matrix(layer, "in_proj_weight", 3 * width, width, 1);
    add_parameter(layer, "in_proj_bias", {3 * width}, Init::constant, 0);
    add_matrix(layer, "out_proj.weight", width, width, 1);
    add_parameter(layer, "out_proj.bias", {width}, Init::constant, 0);
    for (LayerParameter& parameter : layer.parameters) parameter.uses = count;
  }

  std::size_t heads = 1;
};

class SelfAttentionNode final : public Node {
 public:
  SelfAttentionNode(const Layer& layer, const NodeContext& context)
      : Node(layer, context),
        in_projection_(layer.parameters[0], layer.parameters[1], context),
        out_projection_(layer.parameters[2], layer.parameters[3], context) {}

  void prepare() override {
    projections_.reshape(context_.rows, 3 * width_);
    weights_.reshape(context_.rows, heads_ * count_ * count_);
    mixed_.reshape(context_.rows, width_);
    scratch_.reshape(3 * item_width_, count_);
    value = outputs_.reshape(context_.rows, width_);
  }

  void forward(const StepRange& steps) override {
    in_projection_.forward(steps.of(inputs[0]->value), steps.of(projections_));
    for (std::size_t row = steps.rows().offset; row < steps.rows().end(); ++row)
      kernels_.self_attention(set_at(row), offsets_at(row), items_at(mixed_.view(), row));
    out_projection_.forward(steps.of(mixed_), steps.of(outputs_));
  }

  void backward(const StepRange& steps) override {
    const Range rows = steps.rows();
    const Matrix mixed_gradient = mixed_gradient_.reshape(rows.size, width_);
    std::ranges::fill(mixed_gradient.flat(), 0.0F);
    out_projection_.add_input_gradient(steps.of(gradient), mixed_gradient);
    const Matrix projection_gradient = projection_gradient_.reshape(context_.rows, 3 * width_);
    const Matrix score_gradient = pair_values_.reshape(heads_ * count_, count_);
    const bool learns_bias = inputs.size() > 2 && inputs[2]->needs_gradient;
    const Matrix bias_gradient =
        bias_gradient_.reshape(learns_bias ? rows.size : 0, score_gradient.size());
    for (std::size_t i = 0; i < rows.size; ++i) {
      kernels_.self_attention_gradient(set_at(rows.offset + i), items_at(mixed_gradient, i),
                                       score_gradient,
                                       items_at(projection_gradient, rows.offset + i));
      if (!learns_bias) continue;
      for_each_pair([&](std::size_t in_bias, std::size_t in_scores) {
        bias_gradient.row(i)[in_bias] = score_gradient.data[in_scores];
      });
    }
    if (learns_bias) inputs[2]->receive_gradient(steps, bias_gradient);
    in_projection_.backward(steps.of(projection_gradient), *inputs[0], steps);
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    in_projection_.write_parameter_gradient(inputs[0]->value, projection_gradient_.view(),
                                            gradients);
    out_projection_.write_parameter_gradient(mixed_.view(), gradient.view(), gradients);
  }

 private:
  Matrix items_at(Matrix all, std::size_t row) const {
    return {all.row(row).data(), count_, all.columns / count_};
  }

  simd::SelfAttention set_at(std::size_t row) {
    return {items_at(projections_.view(), row), weights_.view().slice(row, 1).with_columns(count_),
            scratch_.view()};
  }

  /// Visits the places of each pair in the bias, [query, key, head], and in the kernels' scores,
  /// [head, key, query].
  template <class Visit>
  void for_each_pair(Visit visit) const {
    for (std::size_t head = 0, place = 0; head < heads_; ++head) {
      for (std::size_t key = 0; key < count_; ++key) {
        for (std::size_t query = 0; query < count_; ++query)
          visit((query * count_ + key) * heads_ + head, place++);
      }
    }
  }

  ConstMatrix offsets_at(std::size_t row) {
    if (inputs.size() == 1) return {};
    const Matrix offsets = pair_values_.reshape((inputs.size() > 2 ? heads_ : 1) * count_, count_);
    const std::span<const float> mask = inputs[1]->value.row(row);
    const auto offset_of = [](float shown) { return shown != 0 ? 0 : -INFINITY; };
    const Matrix first = offsets.slice(0, count_);
    if (mask.size() == first.size()) {
      kernels_.transpose({mask.data(), count_, count_}, first);
      std::ranges::transform(first.flat(), first.data, offset_of);
    } else {
      for (std::size_t key = 0; key < count_; ++key)
        std::ranges::fill(first.row(key), offset_of(mask[key]));
    }
    if (inputs.size() == 2) return offsets;
    for (std::size_t head = 1; head < heads_; ++head)
      std::ranges::copy(first.flat(), offsets.row(head * count_).data());
    const float* bias = inputs[2]->value.row(row).data();
    for_each_pair([&](std::size_t in_bias, std::size_t in_scores) {
      offsets.data[in_scores] += bias[in_bias];
    });
    return offsets;
  }

  std::size_t count_ = layer.item_count(), item_width_ = layer.shape.back();
  std::size_t heads_ = heads_of(layer);
  Affine in_projection_, out_projection_;
  MatrixBuffer projections_, weights_, mixed_, outputs_;
  MatrixBuffer projection_gradient_, mixed_gradient_, bias_gradient_;
  MatrixBuffer pair_values_, scratch_;  // For one row.
};

LayerMemory self_attention_memory(const Layer& layer) {
  const auto count = static_cast<double>(layer.item_count());
  const double weights = static_cast<double>(heads_of(layer)) * count * count;
  return {.per_row = 8 * static_cast<double>(layer.width()) + weights, .workspace = weights};
}

std::string export_self_attention(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const Names& inputs = onnx.inputs;
  const std::size_t count = onnx.layer.item_count(), heads = heads_of(onnx.layer);
  const std::size_t depth = onnx.layer.shape.back() / heads;
  const auto transpose = [&](const std::string& value, const Integers& order) {
    return builder.op("Transpose", {value}, {{"perm", order}});
  };
  const std::string projections =
      transpose(builder.reshape(onnx.affine(inputs[0], 0, 1, count), {count, 3 * heads, depth}),
                {0, 2, 1, 3});
  const auto third = [&](std::size_t index) {
    return builder.columns(projections, {index * heads, heads});
  };
  const std::string keys = transpose(third(1), {0, 1, 3, 2});
  const std::string products = builder.op("MatMul", {third(0), keys});
  std::string scores =
      builder.op("Mul", {products, builder.number(1 / std::sqrt(static_cast<double>(depth)))});
  if (inputs.size() > 2) {
    const std::string bias = builder.reshape(inputs[2], {count, count, heads});
    scores = builder.op("Add", {scores, transpose(bias, {0, 3, 1, 2})});
  }
  const std::string mask =
      inputs.size() < 2
          ? ""
          : builder.reshape(inputs[1], {1, onnx.input_layer(1).width() / count, count});
  const std::string weights = builder.softmax(scores, mask);
  const std::string mixed = transpose(builder.op("MatMul", {weights, third(2)}), {0, 2, 1, 3});
  return onnx.affine(builder.reshape(mixed, {onnx.layer.width()}), 2, 3, count);
}

const CFunction c_attend_items{"attend_items",
                               R"(
/* One item's attention over all `count` items, whose queries, keys and values are in `qkv`.
   `shown` and `bias` are the item's own rows, or null. */
static void attend_items(const float* query, const float* qkv, const float* shown,
                         const float* bias, long count, long heads, long depth, float* scores,
                         float* y) {
  const long width = heads * depth;
  for (long head = 0; head < heads; ++head, query += depth, qkv += depth, y += depth) {
    float largest = -INFINITY, total = 0.0f;
    for (long i = 0; i < count; ++i) {
      if (shown && shown[i] == 0.0f) continue;
      float product = 0.0f;
      for (long j = 0; j < depth; ++j) product += query[j] * qkv[(3 * i + 1) * width + j];
      scores[i] = product / sqrtf((float)depth) + (bias ? bias[i * heads + head] : 0.0f);
      largest = fmaxf(largest, scores[i]);
    }
    zero(depth, y);
    for (long i = 0; i < count; ++i) {
      if (shown && shown[i] == 0.0f) continue;
      const float weight = expf(scores[i] - largest);
      total += weight;
      for (long j = 0; j < depth; ++j) y[j] += weight * qkv[(3 * i + 2) * width + j];
    }
    for (long j = 0; total > 0.0f && j < depth; ++j) y[j] /= total;
  }
})",
                               {&c_zero}};

void write_self_attention(const CLayer& c) {
  const std::size_t count = c.layer.item_count(), width = c.layer.shape.back();
  const std::size_t heads = heads_of(c.layer);
  const std::string projections = c.temporary(3 * c.layer.width());
  const std::string mixed = c.temporary(c.layer.width());
  const std::string scores = c.temporary(count);
  c.affine(c.inputs[0], 0, 1, projections, count);
  c.for_each_item(count, [&](const CLayer::ItemPointer& item) {
    const std::string shown = c.inputs.size() < 2                 ? "0"
                              : c.input_layer(1).width() == count ? c.inputs[1]
                                                                  : item(c.inputs[1], count);
    c.writer.call(c_attend_items, item(projections, 3 * width), projections, shown,
                  c.inputs.size() < 3 ? "0" : item(c.inputs[2], count * heads), count, heads,
                  width / heads, scores, item(mixed, width));
  });
  c.affine(mixed, 2, 3, c.output, count);
}

}  // namespace

extern const LayerKind self_attention_layer{
    .name = "self_attention",
    .help = "Multi-head attention of each item over the others, as PyTorch's MultiheadAttention",
    .make_options = make_layer_options<SelfAttentionOptions>,
    .make_node = make_node<SelfAttentionNode>,
    .export_onnx = export_self_attention,
    .export_c = write_self_attention,
    .extra_memory = self_attention_memory,
};

}  // namespace rltrain
