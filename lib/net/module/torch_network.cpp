// The graph on libtorch's autograd. Built as a module of its own: see base/module.hpp.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/version.h>

#include <algorithm>

#include "base/error.hpp"
#include "net/torch_module.hpp"

namespace rltrain {
namespace {

/// A tensor over memory that stays the caller's.
at::Tensor borrow(ConstMatrix matrix) {
  const std::array shape{static_cast<std::int64_t>(matrix.rows),
                         static_cast<std::int64_t>(matrix.columns)};
  return matrix.size() == 0 ? at::empty(shape)
                            : at::from_blob(const_cast<float*>(matrix.data), shape);
}

at::Tensor activate(Activation activation, const at::Tensor& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::tanh: return at::tanh(x);
    case Activation::relu: return at::relu(x);
    case Activation::relu6: return at::relu6(x);
    case Activation::leaky_relu: return at::leaky_relu(x, leaky_slope);
    case Activation::elu: return at::elu(x);
    case Activation::sigmoid: return at::sigmoid(x);
    case Activation::silu: return at::silu(x);
    case Activation::gelu: return at::gelu(x, "tanh");
  }
  return x;
}

/// libtorch's own messages carry kilobytes of backtrace.
[[noreturn]] void fail(const c10::Error& error) {
  throw Failure(std::string("libtorch: ") + error.what_without_backtrace());
}

class TorchNetwork final : public Network {
 public:
  explicit TorchNetwork(Graph graph) : graph_(std::move(graph)) {}

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       const NetworkInputs& inputs) override try {
    if (parameters.values.data() != bound_) bind(parameters.values);
    observations_ = borrow(inputs.observations).requires_grad_();
    std::vector<at::Tensor> values;
    for (const Layer& layer : graph_.layers) {
      const at::Tensor& weight = leaves_[2 * values.size()];
      const at::Tensor& bias = leaves_[2 * values.size() + 1];
      const at::Tensor& input = layer.input ? values[*layer.input] : observations_;
      values.push_back(activate(layer.activation, at::addmm(bias, input, weight)));
    }
    outputs_.clear();
    views_.clear();
    for (const std::size_t index : graph_.outputs) {
      outputs_.push_back(values[index].contiguous());
      views_.push_back({outputs_.back().data_ptr<float>(), inputs.observations.rows,
                        graph_.layers[index].width});
    }
    return views_;
  } catch (const c10::Error& error) {
    fail(error);
  }

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) override try {
    std::vector<at::Tensor> wanted;
    std::vector<float*> destinations;
    if (!into.parameters.empty()) {
      wanted = leaves_;
      for (const Layer& layer : graph_.layers) {
        destinations.push_back(layer.weight.of(into.parameters).data());
        destinations.push_back(layer.bias.of(into.parameters).data());
      }
    }
    if (into.observations.size() > 0) {
      wanted.push_back(observations_);
      destinations.push_back(into.observations.data);
    }
    if (wanted.empty()) return;
    std::vector<at::Tensor> seeds;
    for (const ConstMatrix& gradient : output_gradients) seeds.push_back(borrow(gradient));
    const auto gradients = torch::autograd::grad(outputs_, wanted, seeds);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      const at::Tensor packed = gradients[i].contiguous();
      std::copy_n(packed.data_ptr<float>(), packed.numel(), destinations[i]);
    }
  } catch (const c10::Error& error) {
    fail(error);
  }

 private:
  /// The leaves view the buffer itself, so they follow its updates without a copy.
  void bind(std::span<const float> buffer) {
    leaves_.clear();
    for (const Layer& layer : graph_.layers) {
      leaves_.push_back(borrow({layer.weight.of(buffer).data(), layer.input_width, layer.width})
                            .requires_grad_());
      leaves_.push_back(borrow({layer.bias.of(buffer).data(), 1, layer.width}).requires_grad_());
    }
    bound_ = buffer.data();
  }

  Graph graph_;
  const float* bound_ = nullptr;
  std::vector<at::Tensor> leaves_;  // Each layer's weight, then its bias.
  at::Tensor observations_;
  std::vector<at::Tensor> outputs_;
  std::vector<ConstMatrix> views_;
};

}  // namespace

extern "C" const TorchModule rltrain_torch_module{
    TORCH_VERSION, [](const Graph& graph) -> Network* { return new TorchNetwork(graph); }};

}  // namespace rltrain
