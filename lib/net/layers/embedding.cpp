// Replaces each index in its input by that row of a learned table.
#include <algorithm>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct EmbeddingOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The embedding's dimension").at_least(1);
    declare_learning(fields);
  }

  InputSpec::Form input_form(std::size_t) const override { return InputSpec::Form::indices; }

  void build(const BuildContext& context, Layer& layer) const override {
    const std::size_t choices = context.required_choices();
    layer.shape = context.inputs[0]->shape;
    layer.shape.push_back(context.required_size());
    add_lookup_table(layer, "weight", choices, layer.shape.back());
  }
};

class EmbeddingNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    float* vector = steps.of(preactivations_).data;
    const auto indices = steps.of(inputs[0]->value);
    for (const float index : indices.flat())
      vector = std::ranges::copy(entry(index).of(parameter(0)), vector).out;
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    const std::span<float> table = layer.parameters[0].range.of(gradients);
    std::ranges::fill(table, 0.0F);
    const float* vector_gradient = gradient.view().data;
    for (const float index : inputs[0]->value.flat()) {
      kernels_.add_scaled(1, vector_gradient, entry(index).of(table));
      vector_gradient += layer.shape.back();
    }
  }

 private:
  Range entry(float index) const {
    return {static_cast<std::size_t>(index) * layer.shape.back(), layer.shape.back()};
  }
};

std::string export_embedding(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  return builder.reshape(builder.op("Gather", {onnx.parameter(0), onnx.inputs[0]}),
                         {onnx.layer.width()});
}

const CFunction c_embed{"embed",
                        R"(
static void embed(const float* index, long count, const float* table, long width, float* y) {
  for (long i = 0; i < count; ++i) copy(table + (long)index[i] * width, width, y + i * width);
})",
                        {&c_copy}};

void write_embedding(const CLayer& c) {
  c.writer.call(c_embed, c.inputs[0], c.input_layer(0).width(), c.parameter(0),
                c.layer.shape.back(), c.output);
}

}  // namespace

extern const LayerKind embedding_layer{
    .name = "embedding",
    .help = "A learned vector for each choice of a discrete observation",
    .make_options = make_layer_options<EmbeddingOptions>,
    .make_node = make_node<EmbeddingNode>,
    .export_onnx = export_embedding,
    .export_c = write_embedding,
};

}  // namespace rltrain
