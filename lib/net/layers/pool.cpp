// The mean, maximum or sum of a set's items. A mask hides items, and an empty set gives zeros.
#include "net/layers/pool.hpp"

#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;
using Reduction = Pooling::Reduction;

struct PoolOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields,
                   "The items, and optionally a mask: an observation part whose zeros hide items");
    fields.choice("reduce", reduction, {"mean", "max", "sum"}, "What is taken over the items");
    fields.add("per_item", per_item,
               "Pool each item's own set, such as a node's edges: [N, M, W] gives [N, W]");
  }

  InputSpec::Form input_form(std::size_t position) const override {
    return position == 0 ? InputSpec::Form::items : InputSpec::Form::mask;
  }

  void build(const BuildContext& context, Layer& layer) const override {
    if (inputs.size() > 2) context.refuse("input", "needs [items] or [items, mask]");
    const Layer& items = context.required_items(0);
    if (per_item && items.shape.size() < 3)
      context.refuse("per_item", "needs [N, M, W], but reads " + describe_input(items));
    if (inputs.size() == 2) context.require_mask(1, {items.item_count()});
    if (per_item) layer.shape.assign(items.shape.begin(), items.shape.end() - 2);
    layer.shape.push_back(items.shape.back());
    layer.settings = Pooling{reduction, items.width() / layer.width()};
  }

  Reduction reduction = Reduction::mean;
  bool per_item = false;
};

/// Sets and items are numbered across the batch's rows.
class PoolNode final : public Node {
 public:
  using Node::Node;

  void prepare() override { value = outputs_.reshape(context_.rows, width_); }

  void forward(const StepRange& steps) override {
    const ConstMatrix items = inputs[0]->value.with_columns(item_width_);
    const Matrix results = outputs_.view().with_columns(item_width_);
    for_each_set(steps, [&](std::size_t set, float factor) {
      const std::span<float> result = results.row(set);
      std::ranges::fill(result, is_max() && !shown_.empty() ? -INFINITY : 0.0F);
      for (const std::size_t item : shown_) {
        const float* x = items.row(item).data();
        if (!is_max()) kernels_.add_scaled(factor, x, result);
        for (std::size_t i = 0; is_max() && i < result.size(); ++i)
          result[i] = std::max(result[i], x[i]);
      }
    });
  }

  void backward(const StepRange& steps) override {
    Node& input = *inputs[0];
    if (!input.needs_gradient) return;
    if (!input.accumulates_gradient) std::ranges::fill(steps.of(input.gradient).flat(), 0.0F);
    const Matrix item_gradients = input.gradient.view().with_columns(item_width_);
    for_each_set(steps, [&](std::size_t set, float factor) {
      float* pending = gradient.view().data + set * item_width_;
      const float* largest = value.data + set * item_width_;
      for (const std::size_t item : shown_) {
        const std::span<float> to = item_gradients.row(item);
        const float* x = input.value.data + item * item_width_;
        if (!is_max()) kernels_.add_scaled(factor, pending, to);
        // The first item that has the maximum takes all of its gradient.
        for (std::size_t i = 0; is_max() && i < to.size(); ++i) {
          const float left = pending[i], taken = x[i] == largest[i] ? left : 0;
          to[i] += taken;
          pending[i] = left - taken;
        }
      }
    });
  }

 private:
  bool is_max() const { return pooling_.reduction == Reduction::max; }

  /// Sets `shown_`, and calls visit(set, each item's factor in a sum).
  template <class Visit>
  void for_each_set(const StepRange& steps, Visit visit) {
    const std::size_t sets = layer.item_count();
    for (std::size_t set = steps.rows().offset * sets; set < steps.rows().end() * sets; ++set) {
      shown_.clear();
      for (std::size_t item = set * pooling_.count; item < (set + 1) * pooling_.count; ++item) {
        if (inputs.size() == 1 || inputs[1]->value.data[item] != 0) shown_.push_back(item);
      }
      const bool is_mean = pooling_.reduction == Reduction::mean && !shown_.empty();
      visit(set, is_mean ? 1 / static_cast<float>(shown_.size()) : 1);
    }
  }

  Pooling pooling_ = layer.settings_as<Pooling>();
  std::size_t item_width_ = layer.shape.back();
  MatrixBuffer outputs_;
  std::vector<std::size_t> shown_;
};

std::string export_pool(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const auto [reduction, count] = onnx.layer.settings_as<Pooling>();
  const std::size_t sets = onnx.layer.item_count();
  const std::string items = builder.reshape(onnx.inputs[0], {sets, count, onnx.layer.shape.back()});
  const std::string mask =
      onnx.inputs.size() < 2 ? "" : builder.reshape(onnx.inputs[1], {sets, count, 1});
  const auto sum_of = [&](const std::string& value) {
    return builder.op("ReduceSum", {value, builder.integers({2})});
  };
  const auto count_shown = [&, all = static_cast<double>(count)] {
    if (mask.empty()) return builder.number(all);
    return sum_of(builder.masked_fill(builder.number(1), mask, 0));
  };
  std::string result;
  if (reduction == Reduction::max) {
    result =
        builder.op("ReduceMax", {builder.masked_fill(items, mask, -1e30)}, {{"axes", Integers{2}}});
  } else {
    result = sum_of(builder.masked_fill(items, mask, 0));
  }
  if (reduction != Reduction::sum) {
    const std::string shown = count_shown();
    if (reduction == Reduction::mean) result = builder.op("Div", {result, shown});
    result = builder.masked_fill(result, shown, 0);
  }
  return builder.reshape(result, {onnx.layer.width()});
}

const CFunction c_pool{"pool",
                       R"(
/* Reduces the items that `shown` does not hide to their mean (0), maximum (1) or sum (2). */
static void pool(const float* items, const float* shown, long count, long width, int reduction,
                 float* y) {
  long seen = 0;
  zero(width, y);
  for (long i = 0; i < count; ++i, items += width) {
    if (shown && shown[i] == 0.0f) continue;
    for (long j = 0; j < width; ++j)
      y[j] = reduction == 1 && seen > 0 ? fmaxf(y[j], items[j]) : y[j] + items[j];
    ++seen;
  }
  for (long j = 0; reduction == 0 && seen > 0 && j < width; ++j) y[j] /= (float)seen;
})",
                       {&c_zero}};

void write_pool(const CLayer& c) {
  const auto& pooling = c.layer.settings_as<Pooling>();
  const std::size_t width = c.layer.shape.back();
  c.for_each_item(c.layer.item_count(), [&](const CLayer::ItemPointer& set) {
    c.writer.call(c_pool, set(c.inputs[0], pooling.count * width),
                  c.inputs.size() < 2 ? "0" : set(c.inputs[1], pooling.count), pooling.count, width,
                  static_cast<std::size_t>(pooling.reduction), set(c.output, width));
  });
}

}  // namespace

extern const LayerKind pool_layer{
    .name = "pool",
    .help = "The mean, maximum or sum of a set's items: [N, W] gives [W]",
    .make_options = make_layer_options<PoolOptions>,
    .make_node = make_node<PoolNode>,
    .export_onnx = export_pool,
    .export_c = write_pool,
};

}  // namespace rltrain
