// The kinds without parameters that reshape or combine their inputs: flatten, concat and add.
#include <fmt/format.h>

#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct FlattenOptions final : LayerOptions {
  void declare_keys(Fields& fields) override { declare_input(fields); }
  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = {context.inputs[0]->width()};
  }
};

struct ConcatOptions final : LayerOptions {
  void declare_keys(Fields& fields) override { declare_inputs(fields); }

  void build(const BuildContext& context, Layer& layer) const override {
    const Layer& first = *context.inputs[0];
    layer.shape = first.shape;
    layer.shape[0] = 0;
    for (const Layer* input : context.inputs) {
      if (!std::ranges::equal(std::span(input->shape).subspan(1),
                              std::span(first.shape).subspan(1))) {
        context.refuse(
            "input",
            fmt::format("cannot join {} and {}", describe_input(first), describe_input(*input)),
            "shapes may differ only in their first axis; a flatten layer leaves just one");
      }
      layer.shape[0] += input->shape[0];
    }
  }
};

/// Rows are flat already, so a flatten layer is a concat of one input.
class ConcatNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    std::size_t column = 0;
    for (const Node* input : inputs) {
      const ConstMatrix part = steps.of(input->value);
      copy_columns(part, 0, steps.of(preactivations_), column, part.columns);
      column += part.columns;
    }
  }

  void backward(const StepRange& steps) override {
    const Matrix output_gradient = steps.of(gradient);
    const std::size_t first = output_gradient.columns < width_ ? needed_columns().offset : 0;
    std::size_t column = 0;
    for (Node* input : inputs) {
      const std::size_t width = input->value.columns;
      if (input->needs_gradient) {
        copy_columns(output_gradient, column - first,
                     input_gradient_.reshape(output_gradient.rows, width), 0, width);
        input->receive_gradient(steps, input_gradient_.view());
      }
      column += width;
    }
  }

  Range narrow_gradient() override {
    const Range columns = needed_columns();
    gradient.reshape(context_.rows, columns.size);
    return columns;
  }

 private:
  /// The columns from the first input that needs a gradient to the last such input.
  Range needed_columns() const {
    std::size_t first = width_, end = 0, column = 0;
    for (const Node* input : inputs) {
      if (input->needs_gradient) first = std::min(first, column);
      column += input->value.columns;
      if (input->needs_gradient) end = column;
    }
    return {first, end - first};
  }

  MatrixBuffer input_gradient_;
};

std::string export_concat(const OnnxLayer& onnx) { return onnx.builder.concat(onnx.inputs); }

void write_concat(const CLayer& c) {
  for (std::size_t i = 0, offset = 0; i < c.inputs.size(); offset += c.input_layer(i++).width())
    c.writer.call(c_copy, c.inputs[i], c.input_layer(i).width(), c_offset(c.output, offset));
}

struct AddOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields);
    declare_activation(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.activation = activation;
    for (const Layer* input : context.inputs) {
      if (input->shape == layer.shape || input->shape == Shape{layer.shape.back()}) continue;
      context.refuse("input",
                     fmt::format("cannot add {} and {}", describe_input(*context.inputs[0]),
                                 describe_input(*input)));
    }
  }
};

class AddNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    const std::span<float> preactivations = steps.of(preactivations_).flat();
    std::ranges::fill(preactivations, 0.0F);
    for (const Node* input : inputs) {
      const ConstMatrix term = steps.of(input->value);
      if (term.columns == width_) {
        kernels_.add_scaled(1, term.data, preactivations);
        continue;
      }
      const Matrix items = steps.of(preactivations_).with_columns(term.columns);
      for (std::size_t item = 0; item < items.rows; ++item)
        kernels_.add_scaled(1, term.row(item / count_).data(), items.row(item));
    }
    activate(steps);
  }

  void backward(const StepRange& steps) override {
    const Matrix preactivation_gradient = backward_activation(steps);
    for (Node* input : inputs) {
      input->receive_gradient(steps, input->value.columns == width_
                                         ? preactivation_gradient
                                         : sum_over_items(preactivation_gradient));
    }
  }

 private:
  Matrix sum_over_items(ConstMatrix rows) {
    const Matrix sums = sums_.reshape(rows.rows, layer.shape.back());
    for (std::size_t row = 0; row < rows.rows; ++row)
      kernels_.sum_rows(rows.slice(row, 1).with_columns(sums.columns), sums.row(row));
    return sums;
  }

  std::size_t count_ = layer.item_count();
  MatrixBuffer sums_;
};

std::string export_add(const OnnxLayer& onnx) {
  Names terms = onnx.inputs;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto repeats =
        static_cast<std::int64_t>(onnx.layer.width() / onnx.input_layer(i).width());
    if (repeats > 1)
      terms[i] = onnx.builder.op("Tile", {terms[i], onnx.builder.integers({1, repeats})});
  }
  return onnx.builder.op("Sum", terms);
}

void write_add(const CLayer& c) {
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    const std::size_t width = c.input_layer(i).width();
    c.for_each_item(c.layer.width() / width, [&](const CLayer::ItemPointer& item) {
      c.writer.call(i == 0 ? c_copy : c_add, c.inputs[i], width, item(c.output, width));
    });
  }
}

}  // namespace

extern const LayerKind flatten_layer{
    .name = "flatten",
    .help = "Flattens its input to one axis",
    .make_options = make_layer_options<FlattenOptions>,
    .make_node = make_node<ConcatNode>,
    .export_onnx = export_concat,
    .export_c = write_concat,
};

extern const LayerKind concat_layer{
    .name = "concat",
    .help = "Concatenates its inputs along their first axis",
    .make_options = make_layer_options<ConcatOptions>,
    .make_node = make_node<ConcatNode>,
    .export_onnx = export_concat,
    .export_c = write_concat,
};

extern const LayerKind add_layer{
    .name = "add",
    .help =
        "The sum of inputs of one shape. After a set [N, W], a vector [W] is added to each item",
    .make_options = make_layer_options<AddOptions>,
    .make_node = make_node<AddNode>,
    .export_onnx = export_add,
    .export_c = write_add,
};

}  // namespace rltrain
