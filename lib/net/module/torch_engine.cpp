// The back end that runs on libtorch's autograd. It is a module of its own: see base/os/module.hpp.
#include <torch/csrc/autograd/autograd.h>
#include <torch/version.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "net/module/layers.hpp"
#include "net/torch_module.hpp"

namespace rltrain::torch_backend {
namespace {

/// Rethrows without the kilobytes of backtrace that libtorch's messages carry.
[[noreturn]] void fail(const c10::Error& error) {
  throw Failure(std::string("libtorch: ") + error.what_without_backtrace());
}

/// By default cuDNN multiplies in TF32 and sums in a varying order. This turns both off.
at::Device exact_gpu(std::size_t number) {
  static std::once_flag once;
  std::call_once(once, [] {
    at::globalContext().setAllowTF32CuDNN(false);
    at::globalContext().setDeterministicCuDNN(true);
  });
  return {at::kCUDA, static_cast<at::DeviceIndex>(number)};
}

class TorchEngine final : public Engine {
 public:
  TorchEngine(Graph graph, std::optional<std::size_t> gpu)
      : graph_(std::move(graph)), device_(gpu ? exact_gpu(*gpu) : at::kCPU) {
    for (const Layer& layer : graph_.layers) {
      const TorchKind* kind = find_kind(layer.kind->name);
      if (kind == nullptr)
        throw Failure("the torch back end has no layer of kind " + std::string(layer.kind->name));
      nodes_.push_back(kind->make_node(layer, context_));
    }
    for (const auto& node : nodes_) {
      for (const std::size_t input : node->layer.inputs)
        node->inputs.push_back(nodes_[input].get());
    }
  }

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       std::span<const ConstMatrix> inputs,
                                       const PackedSequence& packed) override try {
    bind(parameters);
    set_inputs(inputs, packed);
    const std::size_t loop_end = graph_.loop.end();
    for (std::size_t i = 0; i < graph_.loop.offset; ++i) nodes_[i]->forward_all();
    for (std::size_t step = 0; step < context_.step_sizes.size(); ++step) {
      for (std::size_t i = graph_.loop.offset; i < loop_end; ++i) nodes_[i]->forward_step(step);
    }
    for (std::size_t i = loop_end; i < nodes_.size(); ++i) nodes_[i]->forward_all();

    outputs_.clear();
    views_.clear();
    for (const std::size_t index : graph_.outputs) {
      const Tensor& output = outputs_.emplace_back(nodes_[index]->value.all().cpu().contiguous());
      views_.push_back({output.data_ptr<float>(), static_cast<std::size_t>(output.size(0)),
                        graph_.layers[index].width()});
    }
    return views_;
  } catch (const c10::Error& error) {
    fail(error);
  }

  void write_states(Matrix states) override try {
    for (const auto& node : nodes_) {
      const Range columns = node->layer.state;
      if (columns.size == 0) continue;
      borrow(states).narrow(1, extent(columns.offset), extent(columns.size)).copy_(node->state());
    }
  } catch (const c10::Error& error) {
    fail(error);
  }

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) override try {
    for (const auto& node : nodes_) node->clear_cache();  // This call frees the autograd graph.
    TensorList wanted, destinations;
    for (const auto& [offset, leaf] : leaves_) {
      if (into.parameters.empty() || !leaf.requires_grad()) continue;
      wanted.push_back(leaf);
      destinations.push_back(at::from_blob(&into.parameters[offset], leaf.sizes()));
    }
    if (into.actions.size() > 0) {
      std::ranges::fill(into.actions.flat(), 0.0F);
      if (actions_.defined()) wanted.push_back(actions_);
      destinations.push_back(borrow(into.actions));
    }
    TensorList outputs, grad_outputs;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i].requires_grad()) continue;
      outputs.push_back(outputs_[i]);
      grad_outputs.push_back(borrow(output_gradients[i]));
    }
    // A parameter that affects only steps after the batch's last gets an undefined gradient.
    const TensorList gradients =
        wanted.empty() || outputs.empty()
            ? TensorList(wanted.size())
            : torch::autograd::grad(outputs, wanted, grad_outputs, false, false, true);
    for (std::size_t i = 0; i < gradients.size(); ++i)
      gradients[i].defined() ? destinations[i].copy_(gradients[i]) : destinations[i].zero_();
  } catch (const c10::Error& error) {
    fail(error);
  }

 private:
  /// Makes an autograd leaf of each parameter. On the CPU the leaves view the buffer itself, so
  /// they follow its updates without a copy.
  void bind(const ParameterView& view) {
    const ParameterView before = std::exchange(bound_, view);
    const bool has_moved = view.values.data() != before.values.data();
    if (!has_moved && view.version == before.version) return;
    for (const auto& node : nodes_) node->clear_cache();
    if (!has_moved && device_.is_cpu()) return;
    leaves_.clear();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i]->parameters.clear();
      for (const Parameter& parameter : graph_.layers[i].parameters) {
        Tensor& leaf = leaves_[parameter.range.offset];
        if (!leaf.defined()) leaf = make_leaf(parameter, view.values);
        nodes_[i]->parameters.push_back(leaf);
      }
    }
  }

  /// The leaf has the shape that the parameter has in memory.
  Tensor make_leaf(const Parameter& parameter, std::span<const float> buffer) const {
    std::vector<std::int64_t> shape(parameter.shape.begin(), parameter.shape.end());
    if (parameter.is_transposed) std::ranges::reverse(shape);
    return at::from_blob(const_cast<float*>(parameter.range.of(buffer).data()), shape)
        .to(device_)
        .requires_grad_(parameter.lr_scale > 0);
  }

  void set_inputs(std::span<const ConstMatrix> inputs, const PackedSequence& packed) {
    context_.step_sizes.clear();
    for (const Range& step : packed.steps) context_.step_sizes.push_back(extent(step.size));
    auto next_input = inputs.begin();
    for (const auto& node : nodes_) {
      node->reset();
      if (!node->layer.is_input()) continue;
      Tensor& input = node->value.whole = borrow(*next_input++).to(device_);
      if (node->layer.is_input(InputSpec::Form::action)) actions_ = input.requires_grad_();
    }
    if (graph_.state_width == 0) return;
    context_.initial_states = borrow(packed.states).to(device_);
    Tensor continues = at::empty({extent(packed.starts.size()), 1});
    std::ranges::transform(packed.starts, continues.data_ptr<float>(), std::logical_not());
    context_.continues = {continues.to(device_), {}};
  }

  Graph graph_;
  at::Device device_;
  NodeContext context_;
  std::vector<std::unique_ptr<Node>> nodes_;
  ParameterView bound_;
  std::map<std::size_t, Tensor> leaves_;  // Keyed by offset, so that tied layers share a leaf.
  Tensor actions_;
  TensorList outputs_;
  std::vector<ConstMatrix> views_;
};

}  // namespace

extern "C" const TorchModule rltrain_torch_module{
    .version = TORCH_VERSION,
    .has_cuda = [] { return at::hasCUDA(); },
    .gpu_count = []() -> std::size_t { return at::getNumGPUs(); },
    .has_layer_kind = [](std::string_view name) { return find_kind(name) != nullptr; },
    .make_engine = [](const Graph& graph, std::optional<std::size_t> gpu) -> Engine* {
      return new TorchEngine(graph, gpu);
    }};

}  // namespace rltrain::torch_backend
