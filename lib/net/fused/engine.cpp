#include "net/fused/engine.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "net/fused/node.hpp"

namespace rltrain {
namespace {

using namespace fused;

std::unique_ptr<Node> make_node(const Layer& layer, const Pass& pass) {
  switch (layer.op) {
    case Op::input: break;
    case Op::dense: return make_dense(layer, pass);
    case Op::conv2d: return make_conv2d(layer, pass);
    case Op::layer_norm: return make_layer_norm(layer, pass);
    case Op::embedding: return make_embedding(layer, pass);
    case Op::gru: return make_gru(layer, pass);
    case Op::lstm: return make_lstm(layer, pass);
    case Op::previous: return make_previous(layer, pass);
    case Op::flatten:
    case Op::concat: return make_concat(layer, pass);
    case Op::add: return make_add(layer, pass);
    case Op::dropout: return make_dropout(layer, pass);
    case Op::encoder: return make_encoder(layer, pass);
    case Op::attention: return make_attention(layer, pass);
    case Op::scores: return make_scores(layer, pass);
  }
  return std::make_unique<Node>(layer, pass);
}

bool learns(const Layer& layer) {
  return !layer.parameters.empty() && layer.parameters[0].lr_scale > 0;
}
bool is_action(const Layer& layer) {
  return layer.op == Op::input && layer.feed.form == InputSpec::Form::action;
}

class FusedEngine final : public Engine {
 public:
  FusedEngine(Graph graph, const simd::Kernels& kernels)
      : graph_(std::move(graph)),
        pass_{graph_, kernels},
        follows_parameters_(graph_.downstream(graph_.mark(learns))),
        follows_action_(graph_.downstream(graph_.mark(is_action))),
        outputs_(graph_.outputs.size()) {
    std::set<std::size_t> seen;
    for (const Layer& layer : graph_.layers) {
      nodes_.push_back(make_node(layer, pass_));
      is_second_user_.push_back(learns(layer) &&
                                !seen.insert(layer.parameters[0].range.offset).second);
    }
    std::vector<std::size_t> readers(nodes_.size());
    for (const std::size_t output : graph_.outputs) ++readers[output];
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const std::size_t input : graph_.layers[i].inputs) {
        nodes_[i]->inputs.push_back(nodes_[input].get());
        // The last step has no later one to write its gradient.
        readers[input] += graph_.layers[i].op == Op::previous ? 2 : 1;
      }
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i) nodes_[i]->sums_gradients = readers[i] > 1;
  }

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       std::span<const ConstMatrix> feeds,
                                       const PackedSequence& packed) override {
    pass_.parameters = parameters;
    pass_.packed = packed;
    pass_.rows = packed.steps.back().end();
    auto feed = feeds.begin();
    for (const auto& node : nodes_) {
      if (node->layer.op == Op::input) node->value = *feed++;
      node->prepare();
    }
    const StepRange whole{packed.steps};
    const std::size_t loop_end = graph_.loop.end();
    for (std::size_t i = 0; i < graph_.loop.offset; ++i) nodes_[i]->forward(whole);
    for (std::size_t step = 0; graph_.loop.size > 0 && step < packed.steps.size(); ++step) {
      for (const auto& node : graph_.loop.of(nodes_)) node->forward(whole.at(step));
    }
    for (std::size_t i = loop_end; i < nodes_.size(); ++i) nodes_[i]->forward(whole);
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      outputs_[i] = nodes_[graph_.outputs[i]]->value;
    return outputs_;
  }

  void write_states(Matrix states) override {
    check_equal(states.rows, pass_.rows);
    for (const auto& node : nodes_) node->write_state(states);
  }

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) override {
    check_equal(output_gradients.size(), outputs_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i]->expect_gradient((!into.parameters.empty() && follows_parameters_[i]) ||
                                 (into.actions.size() > 0 && follows_action_[i]));
    }
    const StepRange whole{pass_.packed.steps};
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      nodes_[graph_.outputs[i]]->receive(whole, output_gradients[i]);

    const auto run_back = [this](std::size_t first, std::size_t end, const StepRange& stretch) {
      while (end-- > first) {
        if (nodes_[end]->wants_gradient) nodes_[end]->backward(stretch);
      }
    };
    const std::size_t loop_end = graph_.loop.end();
    run_back(loop_end, nodes_.size(), whole);
    for (std::size_t step = whole.steps.size(); graph_.loop.size > 0 && step-- > 0;)
      run_back(graph_.loop.offset, loop_end, whole.at(step));
    run_back(0, graph_.loop.offset, whole);

    std::ranges::fill(into.actions.flat(), 0.0F);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Layer& layer = graph_.layers[i];
      if (!into.parameters.empty() && learns(layer)) write_gradient(i, into.parameters);
      if (into.actions.size() > 0 && is_action(layer))
        std::ranges::copy(nodes_[i]->gradient.view().flat(), into.actions.data);
    }
  }

 private:
  void write_gradient(std::size_t index, std::span<float> gradient) {
    if (!is_second_user_[index]) return nodes_[index]->write_gradient(gradient);
    tied_gradient_.resize(gradient.size());
    nodes_[index]->write_gradient(tied_gradient_);
    for (const Parameter& parameter : graph_.layers[index].parameters)
      pass_.kernels.add_scaled(1, parameter.range.of(tied_gradient_).data(),
                               parameter.range.of(gradient));
  }

  Graph graph_;
  Pass pass_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<bool> follows_parameters_, follows_action_, is_second_user_;
  std::vector<ConstMatrix> outputs_;
  Floats tied_gradient_;
};

}  // namespace

std::unique_ptr<Engine> make_fused_engine(const Graph& graph, const simd::Kernels& kernels) {
  return std::make_unique<FusedEngine>(graph, kernels);
}

}  // namespace rltrain
