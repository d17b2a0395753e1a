// A torch layer in the fused engine. Python computes its value, and autograd its gradients.
#include <algorithm>
#include <atomic>
#include <set>

#include "base/bytes.hpp"
#include "net/python/module.hpp"

namespace rltrain {
namespace {

using namespace fused;

/// The start of a forward or a backward request.
struct CallHeader {
  std::uint64_t module, node, first_step, rows, flags;
};

enum ForwardFlag : std::uint8_t { has_tensors = 1, is_training = 2 };

class PythonNode final : public Node {
 public:
  PythonNode(const Layer& layer, const NodeContext& context) : Node(layer, context) {
    module_.require_trust();
    std::size_t size = 0;
    for (const Parameter& parameter : layer.parameters) size += parameter.range.size;
    tensor_gradient_.resize(layer.is_trainable() ? size : 0);
  }

  ~PythonNode() override {
    for (ModuleProcess* process : used_) try {
        const std::scoped_lock lock(process->mutex);
        process->ask(Bridge::Request::release_node, start_request({}, 0));
      } catch (const std::exception&) {
        continue;  // A process that has died holds nothing.
      }
  }

  void prepare() override {
    value = outputs_.reshape(context_.rows, width_);
    if (std::exchange(has_gradient_, false)) std::ranges::fill(tensor_gradient_, 0.0F);
  }

  void forward(const StepRange& steps) override {
    if (steps.rows().size == 0) return;
    module_.blame([&] {
      // Autograd's record of a batch stays in the process that saw its first step.
      const ModuleHost::Lease lease = steps.first_step == 0 ? module_.lease(process_) : own_lease();
      const bool trains = context_.is_training && layer.is_trainable();
      const bool sends_tensors = switch_to(lease.process);
      std::string& request =
          start_request(steps, (sends_tensors ? has_tensors : 0) | (trains ? is_training : 0));
      for (std::size_t i = 0; sends_tensors && i < layer.parameters.size(); ++i)
        pack_all(request, parameter(i));
      for (const Node* input : inputs) pack_all(request, steps.of(input->value).flat());
      std::string_view answer = process_->ask(Bridge::Request::forward, request);
      unpack_all(answer, steps.of(outputs_).flat());
      if (trains) add_to_tensors(answer, true, share_of(steps));
    });
  }

  void backward(const StepRange& steps) override {
    if (steps.rows().size == 0) return;
    module_.blame([&] {
      const ModuleHost::Lease lease = own_lease();
      const bool learns = context_.wants_parameter_gradient && layer.is_trainable();
      std::uint64_t wanted = learns ? 1 : 0;
      for (std::size_t i = 0; i < inputs.size(); ++i)
        wanted |= std::uint64_t{inputs[i]->needs_gradient} << (i + 1);
      std::string& request = start_request(steps, wanted);
      pack_all(request, steps.of(gradient).flat());
      std::string_view answer = process_->ask(Bridge::Request::backward, request);
      for (Node* input : inputs) {
        if (!input->needs_gradient) continue;
        unpack_all(answer, received_.reshape(steps.rows().size, input->value.columns).flat());
        input->receive_gradient(steps, received_.view());
      }
      if (learns) add_to_tensors(answer, false, 1);
    });
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    const float* from = tensor_gradient_.data();
    for (const Parameter& parameter : layer.parameters) {
      std::copy_n(from, parameter.range.size, parameter.range.of(gradients).data());
      from += parameter.range.size;
    }
  }

 private:
  ModuleHost::Lease own_lease() const { return {*process_, std::unique_lock(process_->mutex)}; }

  float share_of(const StepRange& steps) const {
    return static_cast<float>(steps.rows().size) / static_cast<float>(context_.rows);
  }

  /// Returns whether the process lacks this node's current parameters.
  bool switch_to(ModuleProcess& process) {
    const ParameterView& view = context_.parameters;
    const Sent now{&process, view.values.data(),
                   layer.parameters.empty() ? 0 : view.version_of(layer.parameters[0].range)};
    used_.insert(process_ = &process);
    return std::exchange(sent_, now) != now;
  }

  std::string& start_request(const StepRange& steps, std::uint64_t flags) {
    const std::size_t rows = steps.step_rows.empty() ? 0 : steps.rows().size;
    request_.clear();
    pack(request_, CallHeader{module_id_, id_, steps.first_step, rows, flags});
    return request_;
  }

  /// Reads a gradient for each buffer, or else for each parameter that learns.
  void add_to_tensors(std::string_view& answer, bool reads_buffers, float factor) {
    has_gradient_ = true;
    Range place;
    for (const Parameter& parameter : layer.parameters) {
      place = {place.end(), parameter.range.size};
      if (parameter.is_buffer != reads_buffers || parameter.lr_scale == 0) continue;
      unpack_all(answer, received_.reshape(1, place.size).flat());
      kernels_.add_scaled(factor, received_.view().data, place.of(tensor_gradient_));
    }
  }

  using Sent = std::tuple<ModuleProcess*, const float*, std::uint64_t>;
  static inline std::atomic<std::uint64_t> nodes_made = 0;

  const PythonModule& module_ = layer.settings_as<PythonModule>();
  std::uint64_t module_id_ = module_.id(), id_ = nodes_made++;
  ModuleProcess* process_ = nullptr;
  std::set<ModuleProcess*> used_;
  Sent sent_;
  std::string request_;
  MatrixBuffer outputs_, received_;
  Floats tensor_gradient_;  // For all of the layer's parameters, end to end.
  bool has_gradient_ = false;
};

}  // namespace

std::unique_ptr<Node> make_python_node(const Layer& layer, const NodeContext& context) {
  return std::make_unique<PythonNode>(layer, context);
}

}  // namespace rltrain
