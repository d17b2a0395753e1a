#include "net/fused/engine.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.hpp"
#include "net/fused/node.hpp"

namespace rltrain {
namespace {

using namespace fused;

bool is_action(const Layer& layer) { return layer.is_input(InputSpec::Form::action); }

class FusedEngine final : public HostEngine {
 public:
  FusedEngine(Graph graph, const simd::Kernels& kernels)
      : graph_(std::move(graph)),
        context_{graph_, kernels},
        depends_on_parameters_(graph_.downstream(graph_.mark(std::mem_fn(&Layer::is_trainable)))),
        depends_on_action_(graph_.downstream(graph_.mark(is_action))),
        outputs_(graph_.outputs.size()) {
    std::set<std::size_t> seen;
    for (const Layer& layer : graph_.layers) {
      nodes_.push_back(layer.kind->make_node(layer, context_));
      reuses_parameters_.push_back(layer.is_trainable() &&
                                   !seen.insert(layer.parameters[0].range.offset).second);
    }
    std::vector<std::size_t> readers(nodes_.size());
    for (const std::size_t output : graph_.outputs) ++readers[output];
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const std::size_t input : graph_.layers[i].inputs) {
        nodes_[i]->inputs.push_back(nodes_[input].get());
        // A reader of the previous step never writes the last step's gradient. Counting it twice
        // makes the input accumulate, and so start from zeros.
        readers[input] += graph_.layers[i].kind->reads_previous_step ? 2 : 1;
      }
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i)
      nodes_[i]->accumulates_gradient = readers[i] > 1;
  }

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       std::span<const ConstMatrix> inputs,
                                       const PackedSequence& packed, const ResidentInputs&,
                                       bool is_training) override {
    context_.is_training = is_training;
    context_.parameters = parameters;
    context_.packed = packed;
    context_.rows = packed.steps.back().end();
    auto next_input = inputs.begin();
    for (const auto& node : nodes_) {
      if (node->layer.is_input()) node->value = *next_input++;
      node->prepare();
    }
    const StepRange all_steps{packed.steps};
    const std::size_t loop_end = graph_.loop.end();
    for (std::size_t i = 0; i < graph_.loop.offset; ++i) nodes_[i]->forward(all_steps);
    for (std::size_t step = 0; graph_.loop.size > 0 && step < packed.steps.size(); ++step) {
      for (const auto& node : graph_.loop.of(nodes_)) node->forward(all_steps.at(step));
    }
    for (std::size_t i = loop_end; i < nodes_.size(); ++i) nodes_[i]->forward(all_steps);
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      outputs_[i] = nodes_[graph_.outputs[i]]->value;
    return outputs_;
  }

  void write_states(Matrix states) override {
    check_equal(states.rows, context_.rows);
    for (const auto& node : nodes_) node->write_state(states);
  }

  void backward_to(std::span<const ConstMatrix> output_gradients, std::span<float> parameters,
                   Matrix actions) override {
    check_equal(output_gradients.size(), outputs_.size());
    context_.wants_parameter_gradient = !parameters.empty();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i]->prepare_gradient((!parameters.empty() && depends_on_parameters_[i]) ||
                                  (actions.size() > 0 && depends_on_action_[i]));
    }
    const StepRange all_steps{context_.packed.steps};
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      nodes_[graph_.outputs[i]]->receive_gradient(all_steps, output_gradients[i]);

    const auto run_backward = [this](std::size_t first, std::size_t end, const StepRange& steps) {
      while (end-- > first) {
        if (nodes_[end]->needs_gradient) nodes_[end]->backward(steps);
      }
    };
    const std::size_t loop_end = graph_.loop.end();
    run_backward(loop_end, nodes_.size(), all_steps);
    for (std::size_t step = all_steps.step_rows.size(); graph_.loop.size > 0 && step-- > 0;)
      run_backward(graph_.loop.offset, loop_end, all_steps.at(step));
    run_backward(0, graph_.loop.offset, all_steps);

    std::ranges::fill(actions.flat(), 0.0F);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Layer& layer = graph_.layers[i];
      if (!parameters.empty() && layer.is_trainable()) write_parameter_gradient(i, parameters);
      if (actions.size() > 0 && is_action(layer))
        std::ranges::copy(nodes_[i]->gradient.view().flat(), actions.data);
    }
  }

 private:
  /// Nodes overwrite their parameters' gradient, so a tied layer writes to a scratch buffer, which
  /// is then added.
  void write_parameter_gradient(std::size_t index, std::span<float> gradient) {
    if (!reuses_parameters_[index]) return nodes_[index]->write_parameter_gradient(gradient);
    tied_gradient_.resize(gradient.size());
    nodes_[index]->write_parameter_gradient(tied_gradient_);
    for (const Parameter& parameter : graph_.layers[index].parameters)
      context_.kernels.add_scaled(1, parameter.range.of(tied_gradient_).data(),
                                  parameter.range.of(gradient));
  }

  Graph graph_;
  NodeContext context_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<bool> depends_on_parameters_, depends_on_action_, reuses_parameters_;
  std::vector<ConstMatrix> outputs_;
  Floats tied_gradient_;
};

}  // namespace

std::unique_ptr<HostEngine> make_fused_engine(const Graph& graph, const simd::Kernels& kernels) {
  return std::make_unique<FusedEngine>(graph, kernels);
}

}  // namespace rltrain
