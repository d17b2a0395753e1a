#include "net/fused/affine.hpp"

namespace rltrain::fused {
namespace {

class Dense final : public ActivatedNode {
 public:
  Dense(const Layer& layer, const Pass& pass)
      : ActivatedNode(layer, pass), affine_(layer.parameters[0], layer.parameters[1], pass) {}

  void forward(const StepRange& stretch) override {
    affine_.forward(stretch.of(inputs[0]->value), layer.activation, stretch.of(sums_),
                    stretch.of(outputs()));
  }
  void backward(const StepRange& stretch) override {
    affine_.pass_back(deactivate(stretch), *inputs[0], stretch);
  }
  void write_gradient(std::span<float> buffer) override {
    affine_.write_gradient(inputs[0]->value, gradient.view(), buffer);
  }

 private:
  Affine affine_;
};

}  // namespace

std::unique_ptr<Node> make_dense(const Layer& layer, const Pass& pass) {
  return std::make_unique<Dense>(layer, pass);
}

}  // namespace rltrain::fused
