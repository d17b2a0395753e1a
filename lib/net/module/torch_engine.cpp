// The graph on libtorch's autograd. Built as a module of its own: see base/os/module.hpp.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/version.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "net/torch_module.hpp"

namespace rltrain {
namespace {

using at::Tensor;
using TensorList = std::vector<Tensor>;

std::int64_t extent(std::size_t size) { return static_cast<std::int64_t>(size); }

/// A tensor over memory that stays the caller's.
Tensor borrow(ConstMatrix matrix) {
  const std::array shape{extent(matrix.rows), extent(matrix.columns)};
  return matrix.size() == 0 ? at::empty(shape)
                            : at::from_blob(const_cast<float*>(matrix.data), shape);
}

Tensor activate(Activation activation, const Tensor& x) {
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

Tensor convolve(const Layer& layer, const Shape& image, const Tensor& x, const TensorList& p) {
  const Tensor images = x.view({x.size(0), extent(image[0]), extent(image[1]), extent(image[2])});
  const std::int64_t kernel = extent(layer.window.kernel);
  const std::array stride{extent(layer.window.stride), extent(layer.window.stride)};
  const std::array padding{extent(layer.window.padding), extent(layer.window.padding)};
  return at::conv2d(images, p[0].view({-1, extent(image[0]), kernel, kernel}), p[1], stride,
                    padding)
      .flatten(1);
}

/// The second input as [rows, count, width].
Tensor items_of(const TensorList& x, const TensorList& p) {
  return x[1].view({x[1].size(0), x[1].size(1) / p[1].size(0), p[1].size(0)});
}

Tensor match(const TensorList& x, const TensorList& p) {
  return at::bmm(items_of(x, p), at::addmm(p[1], x[0], p[0]).unsqueeze(2)).squeeze(2);
}

Tensor attend(const TensorList& x, const TensorList& p) {
  const Tensor scores = match(x, p) / std::sqrt(static_cast<double>(p[1].size(0)));
  const Tensor shares = x.size() < 3
                            ? scores.softmax(1)
                            : scores.masked_fill(x[2] == 0, -1e30).softmax(1) * (x[2] != 0);
  return at::bmm(shares.unsqueeze(1), items_of(x, p)).squeeze(1);
}

/// Padding leaves the state as it is, and its own output zero.
Tensor encode(const Tensor& tokens, const TensorList& p) {
  const TensorList words = at::embedding(p[0], tokens.to(at::kLong)).unbind(1);
  const TensorList are_words = (tokens != 0).unsqueeze(2).unbind(1);
  TensorList halves;
  for (const std::size_t first : {1, 5}) {
    Tensor h = at::zeros({tokens.size(0), p[first + 1].size(0)}, tokens.options()), c = h;
    TensorList outputs(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::size_t t = first == 1 ? i : words.size() - 1 - i;
      const auto [next_h, next_c] = at::lstm_cell(words[t], {h, c}, p[first].t(), p[first + 1].t(),
                                                  p[first + 2], p[first + 3]);
      h = at::where(are_words[t], next_h, h);
      c = at::where(are_words[t], next_c, c);
      outputs[t] = next_h * are_words[t];
    }
    halves.push_back(at::stack(outputs, 1));
  }
  return at::cat(halves, 2).flatten(1);
}

/// Encodes each sentence once, and keeps those of the latest pass for the next.
class Sentences {
 public:
  Tensor encode_all(const Tensor& tokens, const TensorList& p) {
    if (tokens.size(0) == 0) return encode(tokens, p);
    const Tensor host = tokens.cpu().contiguous();
    std::map<std::vector<float>, Tensor> now;
    std::vector<Tensor*> of_rows, unread;
    TensorList unread_tokens;
    for (std::int64_t row = 0; row < host.size(0); ++row) {
      const float* first = host.data_ptr<float>() + row * host.size(1);
      const auto [entry, is_new] = now.try_emplace({first, first + host.size(1)});
      of_rows.push_back(&entry->second);
      if (!is_new || (entry->second = known_[entry->first]).defined()) continue;
      unread.push_back(&entry->second);
      unread_tokens.push_back(tokens[row]);
    }
    if (!unread.empty()) {
      const TensorList encodings = encode(at::stack(unread_tokens), p).unbind(0);
      for (std::size_t i = 0; i < unread.size(); ++i) *unread[i] = encodings[i];
    }
    TensorList rows;
    for (const Tensor* encoding : of_rows) rows.push_back(*encoding);
    known_ = std::move(now);
    return at::stack(rows);
  }

  void forget() { known_.clear(); }

 private:
  std::map<std::vector<float>, Tensor> known_;
};

/// A layer without state, before its activation. `x` are its inputs and `p` its parameters.
Tensor compute(const Graph& graph, const Layer& layer, const TensorList& x, const TensorList& p) {
  switch (layer.op) {
    case Op::dense: return at::addmm(p[1], x[0], p[0]);
    case Op::conv2d: return convolve(layer, graph.layers[layer.inputs[0]].shape, x[0], p);
    case Op::layer_norm:
      return at::layer_norm(x[0], {x[0].size(1)}, p[0].flatten(), p[1].flatten(),
                            layer_norm_epsilon);
    case Op::embedding: return at::embedding(p[0], x[0].to(at::kLong)).flatten(1);
    case Op::concat: return at::cat(x, 1);
    case Op::add: return std::accumulate(x.begin() + 1, x.end(), x[0]);
    case Op::dropout: return x[0] * x[1];
    case Op::attention: return attend(x, p);
    case Op::scores: return match(x, p);
    case Op::flatten:
    case Op::input:  // These last are computed elsewhere.
    case Op::gru:
    case Op::lstm:
    case Op::previous:
    case Op::encoder: break;
  }
  return x[0];
}

/// libtorch's own messages carry kilobytes of backtrace.
[[noreturn]] void fail(const c10::Error& error) {
  throw Failure(std::string("libtorch: ") + error.what_without_backtrace());
}

/// Left to itself, cuDNN rounds factors to ten bits, and sums in whatever order its threads finish.
at::Device exact_gpu(std::size_t number) {
  static std::once_flag once;
  std::call_once(once, [] {
    at::globalContext().setAllowTF32CuDNN(false);
    at::globalContext().setDeterministicCuDNN(true);
  });
  return {at::kCUDA, static_cast<at::DeviceIndex>(number)};
}

/// All rows of a value, or those of each step: whichever is missing is made when asked for.
struct Rows {
  const Tensor& all() {
    if (!whole.defined()) whole = steps.size() == 1 ? steps[0] : at::cat(steps);
    return whole;
  }
  const Tensor& at(std::size_t step, at::IntArrayRef sizes) {
    if (steps.empty())
      steps = sizes.size() == 1 ? TensorList{whole} : whole.split_with_sizes(sizes);
    return steps[step];
  }

  Tensor whole;
  TensorList steps;
};

class TorchEngine final : public Engine {
 public:
  TorchEngine(Graph graph, std::optional<std::size_t> gpu)
      : graph_(std::move(graph)),
        device_(gpu ? exact_gpu(*gpu) : at::kCPU),
        nodes_(graph_.layers.size()) {}

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       std::span<const ConstMatrix> feeds,
                                       const PackedSequence& packed) override try {
    bind(parameters);
    take_inputs(feeds, packed);
    const std::size_t loop_end = graph_.loop.end();
    for (std::size_t i = 0; i < graph_.loop.offset; ++i) run_whole(i);
    for (std::size_t step = 0; step < sizes_.size(); ++step) {
      for (std::size_t i = graph_.loop.offset; i < loop_end; ++i) run_step(i, step);
    }
    for (std::size_t i = loop_end; i < nodes_.size(); ++i) run_whole(i);

    outputs_.clear();
    views_.clear();
    for (const std::size_t index : graph_.outputs) {
      const Tensor& output = outputs_.emplace_back(nodes_[index].value.all().cpu().contiguous());
      views_.push_back({output.data_ptr<float>(), static_cast<std::size_t>(output.size(0)),
                        graph_.layers[index].width()});
    }
    return views_;
  } catch (const c10::Error& error) {
    fail(error);
  }

  void write_states(Matrix states) override try {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Layer& layer = graph_.layers[i];
      if (layer.state.size == 0) continue;
      Tensor state = nodes_[layer.op == Op::previous ? layer.inputs[0] : i].value.all().detach();
      if (layer.op == Op::lstm) state = at::cat({state, nodes_[i].cell.all().detach()}, 1);
      borrow(states).narrow(1, extent(layer.state.offset), extent(layer.state.size)).copy_(state);
    }
  } catch (const c10::Error& error) {
    fail(error);
  }

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) override try {
    for (Node& node : nodes_) node.sentences.forget();  // Their autograd graphs are used up.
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
    TensorList outputs, seeds;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i].requires_grad()) continue;
      outputs.push_back(outputs_[i]);
      seeds.push_back(borrow(output_gradients[i]));
    }
    // What feeds only a later step than there was has no gradient.
    const TensorList gradients =
        wanted.empty() || outputs.empty()
            ? TensorList(wanted.size())
            : torch::autograd::grad(outputs, wanted, seeds, false, false, true);
    for (std::size_t i = 0; i < gradients.size(); ++i)
      gradients[i].defined() ? destinations[i].copy_(gradients[i]) : destinations[i].zero_();
  } catch (const c10::Error& error) {
    fail(error);
  }

 private:
  struct Node {
    TensorList parameters;
    Rows value;
    Rows cell;            // An LSTM's.
    Sentences sentences;  // An encoder's.
  };

  /// On the CPU the leaves view the buffer itself, so they follow its updates without a copy.
  void bind(const ParameterView& view) {
    const ParameterView before = std::exchange(bound_, view);
    const bool has_moved = view.values.data() != before.values.data();
    if (!has_moved && view.version == before.version) return;
    for (Node& node : nodes_) node.sentences.forget();
    if (!has_moved && device_.is_cpu()) return;
    leaves_.clear();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].parameters.clear();
      for (const Parameter& parameter : graph_.layers[i].parameters) {
        Tensor& leaf = leaves_[parameter.range.offset];
        if (!leaf.defined()) leaf = make_leaf(parameter, view.values);
        nodes_[i].parameters.push_back(leaf);
      }
    }
  }

  /// In the shape that it has in memory.
  Tensor make_leaf(const Parameter& parameter, std::span<const float> buffer) const {
    std::vector<std::int64_t> shape(parameter.shape.begin(), parameter.shape.end());
    if (parameter.is_transposed) std::ranges::reverse(shape);
    return at::from_blob(const_cast<float*>(parameter.range.of(buffer).data()), shape)
        .to(device_)
        .requires_grad_(parameter.lr_scale > 0);
  }

  void take_inputs(std::span<const ConstMatrix> feeds, const PackedSequence& packed) {
    sizes_.clear();
    for (const Range& step : packed.steps) sizes_.push_back(extent(step.size));
    auto feed = feeds.begin();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].value = nodes_[i].cell = {};
      if (graph_.layers[i].op != Op::input) continue;
      Tensor& input = nodes_[i].value.whole = borrow(*feed++).to(device_);
      if (graph_.layers[i].feed.form == InputSpec::Form::action) actions_ = input.requires_grad_();
    }
    if (graph_.state_width == 0) return;
    states_ = borrow(packed.states).to(device_);
    Tensor goes_on = at::empty({extent(packed.starts.size()), 1});
    std::ranges::transform(packed.starts, goes_on.data_ptr<float>(), std::logical_not());
    goes_on_ = {goes_on.to(device_), {}};
  }

  void run_whole(std::size_t index) {
    const Layer& layer = graph_.layers[index];
    if (layer.op == Op::input) return;
    if (layer.state.size > 0) {
      for (std::size_t step = 0; step < sizes_.size(); ++step) run_step(index, step);
      return;
    }
    TensorList x;
    for (const std::size_t input : layer.inputs) x.push_back(nodes_[input].value.all());
    Node& node = nodes_[index];
    node.value.whole = layer.op == Op::encoder
                           ? node.sentences.encode_all(x[0], node.parameters)
                           : activate(layer.activation, compute(graph_, layer, x, node.parameters));
  }

  void run_step(std::size_t index, std::size_t step) {
    const Layer& layer = graph_.layers[index];
    Node& node = nodes_[index];
    const TensorList& p = node.parameters;
    const auto recall = [&](Rows& source, std::size_t place) {
      const std::size_t width = layer.width();
      const Tensor held =
          step == 0 ? states_.narrow(1, extent(layer.state.offset + place * width), extent(width))
                    : source.at(step - 1, sizes_);
      return (held.size(0) == sizes_[step] ? held : held.narrow(0, 0, sizes_[step])) *
             goes_on_.at(step, sizes_);
    };
    if (layer.op == Op::previous)
      return node.value.steps.push_back(recall(nodes_[layer.inputs[0]].value, 0));

    TensorList x;
    for (const std::size_t input : layer.inputs) x.push_back(nodes_[input].value.at(step, sizes_));
    if (layer.op == Op::gru) {
      node.value.steps.push_back(
          at::gru_cell(x[0], recall(node.value, 0), p[0].t(), p[1].t(), p[2], p[3]));
    } else if (layer.op == Op::lstm) {
      const auto [h, c] = at::lstm_cell(x[0], {recall(node.value, 0), recall(node.cell, 1)},
                                        p[0].t(), p[1].t(), p[2], p[3]);
      node.value.steps.push_back(h);
      node.cell.steps.push_back(c);
    } else {
      node.value.steps.push_back(activate(layer.activation, compute(graph_, layer, x, p)));
    }
  }

  Graph graph_;
  at::Device device_;
  std::vector<Node> nodes_;
  ParameterView bound_;
  std::map<std::size_t, Tensor> leaves_;  // By offset, so that a tied parameter is one.
  std::vector<std::int64_t> sizes_;       // Of each step.
  Tensor actions_, states_;
  Rows goes_on_;  // 0 where an episode starts.
  TensorList outputs_;
  std::vector<ConstMatrix> views_;
};

}  // namespace

extern "C" const TorchModule rltrain_torch_module{
    TORCH_VERSION, [] { return at::hasCUDA(); }, []() -> std::size_t { return at::getNumGPUs(); },
    [](const Graph& graph, std::optional<std::size_t> gpu) -> Engine* {
      return new TorchEngine(graph, gpu);
    }};

}  // namespace rltrain
