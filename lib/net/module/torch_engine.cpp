// The back end that runs on libtorch's autograd. Built as a loadable module: see
// base/os/module.hpp.
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/version.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "net/module/device.hpp"
#include "net/module/layers.hpp"
#include "net/torch_module.hpp"

namespace rltrain::torch_backend {
namespace {

/// By default cuDNN multiplies in TF32 and sums in a varying order. This turns both off.
at::Device exact_gpu(std::size_t number) {
  static std::once_flag once;
  std::call_once(once, [] {
    at::globalContext().setAllowTF32CuDNN(false);
    at::globalContext().setDeterministicCuDNN(true);
  });
  return {at::kCUDA, static_cast<at::DeviceIndex>(number)};
}

Device* open_device(std::optional<std::size_t> gpu) {
  static std::mutex mutex;
  static std::map<std::optional<std::size_t>, TorchDevice> devices;
  const std::scoped_lock lock(mutex);
  return &devices.try_emplace(gpu, gpu ? exact_gpu(*gpu) : at::kCPU).first->second;
}

/// By default autograd runs a GPU's backward pass on a separate thread. All workers would queue for
/// that thread, and cuBLAS warns that it has no CUDA context.
void keep_backward_on_this_thread() {
#if TORCH_VERSION_MAJOR >= 2
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
#endif
}

/// A tensor of this shape that views the start of `floats`, but has a separate autograd history.
Tensor alias(const Tensor& floats, at::IntArrayRef shape) {
  return at::from_blob(floats.data_ptr(), shape, floats.options());
}

class TorchEngine final : public Engine {
 public:
  TorchEngine(Graph graph, TorchDevice* device) : graph_(std::move(graph)), device_(device) {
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

  Device* device() const override { return device_; }

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       std::span<const ConstMatrix> inputs,
                                       const PackedSequence& packed, const ResidentInputs& resident,
                                       bool is_training) override try {
    context_.is_training = is_training;
    bind(parameters);
    set_inputs(inputs, resident);
    set_sequences(packed);
    const std::size_t loop_end = graph_.loop.end();
    for (std::size_t i = 0; i < graph_.loop.offset; ++i) nodes_[i]->forward_all();
    for (std::size_t step = 0; step < context_.step_sizes.size(); ++step) {
      for (std::size_t i = graph_.loop.offset; i < loop_end; ++i) nodes_[i]->forward_step(step);
    }
    for (std::size_t i = loop_end; i < nodes_.size(); ++i) nodes_[i]->forward_all();

    outputs_.clear();
    host_outputs_.clear();
    views_.clear();
    for (const std::size_t index : graph_.outputs) {
      outputs_.push_back(nodes_[index]->value.all());
      const Tensor& output =
          host_outputs_.emplace_back(outputs_.back().detach().cpu().contiguous());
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
      if (into.parameters == nullptr || !leaf.requires_grad()) continue;
      wanted.push_back(leaf);
      const Range range{offset, static_cast<std::size_t>(leaf.numel())};
      destinations.push_back(floats_of(into.parameters->view(), range).view(leaf.sizes()));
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
      grad_outputs.push_back(upload(borrow(output_gradients[i])));
    }
    keep_backward_on_this_thread();
    // A parameter that affects only steps after the batch's last gets an undefined gradient.
    const TensorList gradients =
        wanted.empty() || outputs.empty()
            ? TensorList(wanted.size())
            : torch::autograd::grad(outputs, wanted, grad_outputs, false, false, true);
    for (std::size_t i = 0; i < gradients.size(); ++i)
      gradients[i].defined() ? destinations[i].copy_(gradients[i]) : destinations[i].zero_();
    if (into.parameters != nullptr) write_buffer_changes(into.parameters->view());
  } catch (const c10::Error& error) {
    fail(error);
  }

 private:
  /// Tied layers' changes are summed.
  void write_buffer_changes(const ParameterView& gradient) const {
    std::map<std::size_t, Tensor> sums;
    for (const auto& node : nodes_) {
      for (const auto& [offset, change] : node->buffer_changes)
        sums[offset] = sums.contains(offset) ? sums[offset] + change : change;
    }
    for (const auto& [offset, sum] : sums)
      floats_of(gradient, {offset, static_cast<std::size_t>(sum.numel())}).copy_(sum);
  }

  Tensor upload(const Tensor& host, std::optional<Content> content = std::nullopt) const {
    return device_ != nullptr ? device_->upload(host, content) : host;
  }

  static Tensor floats_of(const ParameterView& buffer, Range range) {
    return buffer.device != nullptr ? TorchBuffer::part_of(*buffer.device, range)
                                    : borrow(range.of(buffer.values));
  }

  /// Makes an autograd leaf of each parameter. The leaves view the buffer, and so see its updates.
  /// The exception is a stored policy's buffer on the host, which is copied to the device.
  void bind(const ParameterView& view) {
    const ParameterView before = std::exchange(bound_, view);
    const bool has_moved =
        view.values.data() != before.values.data() || view.device != before.device;
    if (!has_moved && view.version == before.version) return;
    for (const auto& node : nodes_) node->clear_cache();
    if (!has_moved && !needs_upload(view)) return;
    leaves_.clear();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i]->parameters.clear();
      for (const Parameter& parameter : graph_.layers[i].parameters) {
        Tensor& leaf = leaves_[parameter.range.offset];
        if (!leaf.defined()) leaf = make_leaf(parameter, view);
        nodes_[i]->parameters.push_back(leaf);
      }
    }
  }

  bool needs_upload(const ParameterView& view) const {
    return device_ != nullptr && view.device == nullptr;
  }

  /// The leaf has the shape that the parameter has in memory.
  Tensor make_leaf(const Parameter& parameter, const ParameterView& view) const {
    std::vector<std::int64_t> shape(parameter.shape.begin(), parameter.shape.end());
    if (parameter.is_transposed) std::ranges::reverse(shape);
    const Tensor floats = alias(floats_of(view, parameter.range), shape);
    return (needs_upload(view) ? upload(floats, Content::parameters) : floats)
        .requires_grad_(parameter.lr_scale > 0 && !parameter.is_buffer);
  }

  void set_inputs(std::span<const ConstMatrix> inputs, const ResidentInputs& resident) {
    const std::span<const std::size_t> rows = resident.selection.rows;
    const Tensor indices = rows.empty()
                               ? Tensor()
                               : upload(at::from_blob(const_cast<std::size_t*>(rows.data()),
                                                      {extent(rows.size())}, at::kLong));
    const auto select = [&](const DeviceBuffer& buffer, std::size_t width) {
      const Tensor all = TorchBuffer::tensor_of(buffer).view({-1, extent(width)});
      const Range range = resident.selection.range;
      return rows.empty() ? all.narrow(0, extent(range.offset), extent(range.size))
                          : all.index_select(0, indices);
    };
    std::size_t next = 0;
    for (const auto& node : nodes_) {
      node->reset();
      const Layer& layer = node->layer;
      if (!layer.is_input()) continue;
      Tensor& input = node->value.whole;
      if (const DeviceBuffer* buffer = resident.buffers[next]) {
        input = select(*buffer, layer.width());
      } else {
        input = upload(borrow(inputs[next]), layer.input_spec().reads_observations()
                                                 ? std::optional(Content::observations)
                                                 : std::nullopt);
      }
      if (layer.is_input(InputSpec::Form::action)) actions_ = input.requires_grad_();
      ++next;
    }
  }

  void set_sequences(const PackedSequence& packed) {
    context_.step_sizes.clear();
    for (const Range& step : packed.steps) context_.step_sizes.push_back(extent(step.size));
    if (graph_.state_width == 0) return;
    context_.initial_states = upload(borrow(packed.states));
    Tensor continues = at::empty({extent(packed.starts.size()), 1});
    std::ranges::transform(packed.starts, continues.data_ptr<float>(), std::logical_not());
    context_.continues = {upload(continues), {}};
  }

  Graph graph_;
  TorchDevice* device_;  // Null if it computes directly in host buffers.
  NodeContext context_;
  std::vector<std::unique_ptr<Node>> nodes_;
  ParameterView bound_;
  std::map<std::size_t, Tensor> leaves_;  // Keyed by offset, so that tied layers share a leaf.
  Tensor actions_;
  TensorList outputs_, host_outputs_;
  std::vector<ConstMatrix> views_;
};

}  // namespace

extern "C" const TorchModule rltrain_torch_module{
    .version = TORCH_VERSION,
    .has_cuda = [] { return at::hasCUDA(); },
    .gpu_count = []() -> std::size_t { return at::getNumGPUs(); },
    .has_layer_kind = [](std::string_view name) { return find_kind(name) != nullptr; },
    .open_device = open_device,
    .make_engine = [](const Graph& graph, Device* device) -> Engine* {
      return new TorchEngine(graph, static_cast<TorchDevice*>(device));
    }};

}  // namespace rltrain::torch_backend
