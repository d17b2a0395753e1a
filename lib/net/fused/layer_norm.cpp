// Ba, Kiros and Hinton (2016): sums = weight × (x - mean) / deviation + bias, within each row.
#include "net/fused/node.hpp"

namespace rltrain::fused {
namespace {

class LayerNorm final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void prepare() override {
    ActivatedNode::prepare();
    standard_.reshape(pass_.rows, width_);
    scales_.reshape(pass_.rows, 1);
  }

  void forward(const StepRange& stretch) override {
    kernels_.layer_norm(view(stretch), stretch.of(inputs[0]->value), parameter(1).data(),
                        layer_norm_epsilon, stretch.of(sums_));
    activate(stretch);
  }

  void backward(const StepRange& stretch) override {
    const Matrix own = deactivate(stretch);
    if (!inputs[0]->wants_gradient) return;
    kernels_.layer_norm_gradient(view(stretch), own, scratch_.reshape(own.rows, width_));
    inputs[0]->receive(stretch, scratch_.view());
  }

  void write_gradient(std::span<float> buffer) override {
    kernels_.multiply_each(gradient.view().data, standard_.view().data,
                           scratch_.reshape(pass_.rows, width_).flat());
    kernels_.sum_rows(scratch_.view(), layer.parameters[0].range.of(buffer));
    kernels_.sum_rows(gradient.view(), layer.parameters[1].range.of(buffer));
  }

 private:
  simd::Normalized view(const StepRange& stretch) {
    return {stretch.of(standard_), stretch.of(scales_).data, parameter(0).data()};
  }

  MatrixBuffer standard_, scales_, scratch_;
};

}  // namespace

std::unique_ptr<Node> make_layer_norm(const Layer& layer, const Pass& pass) {
  return std::make_unique<LayerNorm>(layer, pass);
}

}  // namespace rltrain::fused
