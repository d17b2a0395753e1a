// The layers that only pick, join or scale what they are given.
#include <algorithm>

#include "net/fused/node.hpp"

namespace rltrain::fused {
namespace {

class Concat final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& stretch) override {
    std::size_t column = 0;
    for (const Node* input : inputs) {
      const ConstMatrix part = stretch.of(input->value);
      copy_columns(part, 0, stretch.of(sums_), column, part.columns);
      column += part.columns;
    }
  }

  void backward(const StepRange& stretch) override {
    const Matrix own = stretch.of(gradient);
    std::size_t column = 0;
    for (Node* input : inputs) {
      const std::size_t width = input->value.columns;
      if (input->wants_gradient) {
        copy_columns(own, column, share_.reshape(own.rows, width), 0, width);
        input->receive(stretch, share_.view());
      }
      column += width;
    }
  }

 private:
  MatrixBuffer share_;
};

class Add final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& stretch) override {
    const std::span<float> sums = stretch.of(sums_).flat();
    std::ranges::fill(sums, 0.0F);
    for (const Node* input : inputs) kernels_.add_scaled(1, stretch.of(input->value).data, sums);
    activate(stretch);
  }

  void backward(const StepRange& stretch) override {
    const Matrix own = deactivate(stretch);
    for (Node* input : inputs) input->receive(stretch, own);
  }
};

/// Its second input is the noise.
class Dropout final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& stretch) override {
    kernels_.multiply_each(stretch.of(inputs[0]->value).data, stretch.of(inputs[1]->value).data,
                           stretch.of(sums_).flat());
  }

  void backward(const StepRange& stretch) override {
    const Matrix own = stretch.of(gradient);
    kernels_.multiply_each(own.data, stretch.of(inputs[1]->value).data, own.flat());
    inputs[0]->receive(stretch, own);
  }
};

class Embedding final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& stretch) override {
    float* vector = stretch.of(sums_).data;
    const auto indices = stretch.of(inputs[0]->value);
    for (const float index : indices.flat())
      vector = std::ranges::copy(entry(index).of(parameter(0)), vector).out;
  }

  void write_gradient(std::span<float> buffer) override {
    const std::span<float> table = layer.parameters[0].range.of(buffer);
    std::ranges::fill(table, 0.0F);
    const float* share = gradient.view().data;
    for (const float index : inputs[0]->value.flat()) {
      kernels_.add_scaled(1, share, entry(index).of(table));
      share += layer.shape.back();
    }
  }

 private:
  Range entry(float index) const {
    return {static_cast<std::size_t>(index) * layer.shape.back(), layer.shape.back()};
  }
};

}  // namespace

std::unique_ptr<Node> make_add(const Layer& layer, const Pass& pass) {
  return std::make_unique<Add>(layer, pass);
}
std::unique_ptr<Node> make_concat(const Layer& layer, const Pass& pass) {
  return std::make_unique<Concat>(layer, pass);
}
std::unique_ptr<Node> make_dropout(const Layer& layer, const Pass& pass) {
  return std::make_unique<Dropout>(layer, pass);
}
std::unique_ptr<Node> make_embedding(const Layer& layer, const Pass& pass) {
  return std::make_unique<Embedding>(layer, pass);
}

}  // namespace rltrain::fused
