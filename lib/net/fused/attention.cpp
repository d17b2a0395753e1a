// The layers that match a query against items: key = weight · query + bias, score = key · item.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "net/fused/affine.hpp"

namespace rltrain::fused {
namespace {

/// Its inputs are the query and the items.
class Matcher : public Node {
 public:
  Matcher(const Layer& layer, const Pass& pass)
      : Node(layer, pass),
        item_width_(layer.parameters[0].shape[0]),
        count_(pass.graph.layers[layer.inputs[1]].width() / item_width_),
        affine_(layer.parameters[0], layer.parameters[1], pass) {}

  void prepare() override {
    keys_.reshape(pass_.rows, item_width_);
    value = outputs_.reshape(pass_.rows, width_);
  }

  void forward(const StepRange& stretch) final {
    affine_.forward(stretch.of(inputs[0]->value), stretch.of(keys_));
    for (std::size_t row = stretch.rows().offset; row < stretch.rows().end(); ++row) match(row);
  }

  void backward(const StepRange& stretch) final {
    key_gradient_.reshape(pass_.rows, item_width_);
    std::ranges::fill(stretch.of(key_gradient_).flat(), 0.0F);
    if (Node& items = *inputs[1]; items.wants_gradient && !items.sums_gradients)
      std::ranges::fill(stretch.of(items.gradient).flat(), 0.0F);
    for (std::size_t row = stretch.rows().offset; row < stretch.rows().end(); ++row) unmatch(row);
    affine_.pass_back(stretch.of(key_gradient_), *inputs[0], stretch);
  }

  void write_gradient(std::span<float> buffer) final {
    affine_.write_gradient(inputs[0]->value, key_gradient_.view(), buffer);
  }

 protected:
  /// From the row's key to its output.
  virtual void match(std::size_t row) = 0;
  /// From the row's gradient to those of its key and its items.
  virtual void unmatch(std::size_t row) = 0;

  std::span<const float> item(std::size_t row, std::size_t index) const {
    return inputs[1]->value.row(row).subspan(index * item_width_, item_width_);
  }
  float score(std::size_t row, std::size_t index) {
    return kernels_.dot(item(row, index), keys_.view().row(row).data());
  }
  void pass_back_score(std::size_t row, std::size_t index, float slope) {
    kernels_.add_scaled(slope, item(row, index).data(), key_gradient_.view().row(row));
    pass_to_item(row, index, slope, keys_.view().row(row));
  }
  void pass_to_item(std::size_t row, std::size_t index, float factor,
                    std::span<const float> share) {
    if (!inputs[1]->wants_gradient) return;
    kernels_.add_scaled(
        factor, share.data(),
        inputs[1]->gradient.view().row(row).subspan(index * item_width_, item_width_));
  }

  std::size_t item_width_, count_;
  MatrixBuffer outputs_;

 private:
  Affine affine_;
  MatrixBuffer keys_, key_gradient_;
};

class Scores final : public Matcher {
 public:
  using Matcher::Matcher;

 private:
  void match(std::size_t row) override {
    for (std::size_t i = 0; i < count_; ++i) outputs_.view().row(row)[i] = score(row, i);
  }
  void unmatch(std::size_t row) override {
    for (std::size_t i = 0; i < count_; ++i) pass_back_score(row, i, gradient.view().row(row)[i]);
  }
};

/// output = Σ p[i] item[i], with p = softmax(score / sqrt(width)) over the items that a third
/// input, if there is one, does not set to 0.
class Attention final : public Matcher {
 public:
  using Matcher::Matcher;

  void prepare() override {
    Matcher::prepare();
    shares_.reshape(pass_.rows, count_);
  }

 private:
  float temper() const { return 1 / std::sqrt(static_cast<float>(item_width_)); }

  std::span<const std::size_t> shown_in(std::size_t row) {
    shown_.clear();
    for (std::size_t i = 0; i < count_; ++i) {
      if (inputs.size() < 3 || inputs[2]->value.row(row)[i] != 0) shown_.push_back(i);
    }
    return shown_;
  }

  void match(std::size_t row) override {
    const std::span<float> output = outputs_.view().row(row);
    std::ranges::fill(output, 0.0F);
    const std::span<const std::size_t> shown = shown_in(row);
    if (shown.empty()) return;
    const std::span<float> shares = shares_.view().row(row).first(shown.size());
    for (std::size_t k = 0; k < shown.size(); ++k) shares[k] = temper() * score(row, shown[k]);
    const float largest = std::ranges::max(shares);
    for (float& share : shares) share -= largest;
    kernels_.exp(shares.data(), shares);
    kernels_.scale(1 / std::accumulate(shares.begin(), shares.end(), 0.0F), shares.data(), shares);
    for (std::size_t k = 0; k < shown.size(); ++k)
      kernels_.add_scaled(shares[k], item(row, shown[k]).data(), output);
  }

  // With g the output's gradient, that of score i is p[i] (g · item[i] - g · output).
  void unmatch(std::size_t row) override {
    const std::span<const float> own = gradient.view().row(row);
    const float mean = kernels_.dot(own, value.row(row).data());
    const float* share = shares_.view().row(row).data();
    for (const std::size_t i : shown_in(row)) {
      pass_back_score(row, i, temper() * *share * (kernels_.dot(own, item(row, i).data()) - mean));
      pass_to_item(row, i, *share++, own);
    }
  }

  MatrixBuffer shares_;  // For each row, those of its shown items.
  std::vector<std::size_t> shown_;
};

}  // namespace

std::unique_ptr<Node> make_attention(const Layer& layer, const Pass& pass) {
  return std::make_unique<Attention>(layer, pass);
}
std::unique_ptr<Node> make_scores(const Layer& layer, const Pass& pass) {
  return std::make_unique<Scores>(layer, pass);
}

}  // namespace rltrain::fused
