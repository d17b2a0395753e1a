// The means of categorical distributions of the return: softmax(logits) · atoms, for each
// distribution. The input holds the distributions' logits one after another.
#include <fmt/format.h>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"
#include "rl/return_distributions.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct CategoricalMeanOptions final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("bins", bins, "The logits of each distribution").required().at_least(2);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    const Layer& logits = *context.inputs[0];
    if (logits.width() % bins != 0)
      context.refuse("bins", fmt::format("cannot cut {} into {}s", describe_input(logits), bins));
    layer.shape = {logits.width() / bins};
    layer.settings = support_atoms(bins);
  }

  std::size_t bins = 2;
};

const std::vector<float>& atoms_of(const Layer& layer) {
  return layer.settings_as<std::vector<float>>();
}

class CategoricalMeanNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    assign(steps);
    std::ranges::copy(distributions_.means(), steps.of(preactivations_).data);
  }

  void backward(const StepRange& steps) override {
    // Within a cycle, the latest `forward` was of another step.
    if (steps.rows().size != context_.rows) assign(steps);
    const ConstMatrix mean_grads = steps.of(gradient);
    const Matrix grads = logit_grads_.reshape(mean_grads.size(), bins_);
    distributions_.mean_gradient(mean_grads.flat(), grads);
    inputs[0]->receive_gradient(steps, {grads.data, mean_grads.rows, width_ * bins_});
  }

 private:
  void assign(const StepRange& steps) {
    const ConstMatrix logits = steps.of(inputs[0]->value);
    distributions_.assign({logits.data, logits.rows * width_, bins_});
  }

  std::size_t bins_ = atoms_of(layer).size();
  ReturnDistributions distributions_;
  MatrixBuffer logit_grads_;
};

LayerMemory categorical_mean_memory(const Layer& layer) {
  return {.per_row = 4 * static_cast<double>(layer.width() * atoms_of(layer).size())};
}

std::string export_categorical_mean(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  const std::vector<float>& atoms = atoms_of(onnx.layer);
  const std::string logits = builder.reshape(onnx.inputs[0], {onnx.layer.width(), atoms.size()});
  return builder.op("MatMul", {builder.op("Softmax", {logits}), builder.floats(atoms)});
}

const CFunction c_categorical_mean{"categorical_mean", R"(
/* logits is [count][bins]. */
static void categorical_mean(const float* logits, long count, const float* atoms, long bins,
                             float* means) {
  for (long row = 0; row < count; ++row, logits += bins) {
    float largest = logits[0], total = 0.0f, sum = 0.0f;
    for (long i = 1; i < bins; ++i) largest = logits[i] > largest ? logits[i] : largest;
    for (long i = 0; i < bins; ++i) {
      const float weight = expf(logits[i] - largest);
      total += weight;
      sum += weight * atoms[i];
    }
    means[row] = sum / total;
  }
})"};

void write_categorical_mean(const CLayer& c) {
  const std::vector<float>& atoms = atoms_of(c.layer);
  c.writer.call(c_categorical_mean, c.inputs[0], c.layer.width(), c.writer.floats(atoms),
                atoms.size(), c.output);
}

}  // namespace

extern const LayerKind categorical_mean_layer{
    .name = "categorical_mean",
    .help = "The mean of each softmax over `bins` logits, whose atoms run evenly from -5 to 5",
    .make_options = make_layer_options<CategoricalMeanOptions>,
    .make_node = make_node<CategoricalMeanNode>,
    .export_onnx = export_categorical_mean,
    .export_c = write_categorical_mean,
    .extra_memory = categorical_mean_memory,
};

}  // namespace rltrain
