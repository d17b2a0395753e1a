// Each kind's keys, shape and parameters. What it computes is in fused/, module/ and export/.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using Start = LayerParameter::Start;

void add_parameter(Layer& layer, const std::string& role, Shape shape, Start start, double scale) {
  LayerParameter& parameter = layer.parameters.emplace_back();
  parameter.name = layer.name + "." + role;
  parameter.shape = std::move(shape);
  parameter.start = start;
  parameter.scale = scale;
}

void add_matrix(Layer& layer, const std::string& role, std::size_t out, std::size_t in,
                double gain) {
  add_parameter(layer, role, {out, in}, Start::orthogonal, gain);
  layer.parameters.back().is_transposed = true;
}

std::string describe(const Layer& input) { return fmt::format("'{}' {}", input.name, input.shape); }

std::size_t required_choices(const LayerContext& context) {
  if (context.choices > 0) return context.choices;
  context.refuse(
      "input",
      fmt::format("needs a Discrete or MultiDiscrete part of the observation, but reads {}",
                  describe(*context.inputs[0])));
}

/// A recurrent cell's, with `suffix` after each name.
void add_cell(Layer& layer, const std::string& suffix, std::size_t sums, std::size_t inputs,
              std::size_t units) {
  add_matrix(layer, "weight_ih" + suffix, sums, inputs, 1);
  add_matrix(layer, "weight_hh" + suffix, sums, units, 1);
  add_parameter(layer, "bias_ih" + suffix, {sums}, Start::constant, 0);
  add_parameter(layer, "bias_hh" + suffix, {sums}, Start::constant, 0);
}

class Activated : public LayerOptions {
 protected:
  void declare_activation(Fields& fields) {
    fields.choice("activation", activation, activation_names(), "Applied to each unit");
  }
  void declare_gain(Fields& fields) {
    fields
        .add("gain", gain,
             "Scale of the orthogonal initial weights; unset: sqrt(2), but an output's suits the "
             "algorithm")
        .at_least(0);
  }

  Activation activation = Activation::linear;
  std::optional<double> gain;
};

struct Dense final : Activated {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of units; an output's comes from the spaces").at_least(1);
    declare_activation(fields);
    declare_gain(fields);
    declare_learning(fields);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    layer.shape = {context.required_size()};
    layer.activation = activation;
    add_matrix(layer, "weight", layer.width(), context.inputs[0]->width(),
               gain.value_or(context.usual_gain));
    add_parameter(layer, "bias", layer.shape, Start::constant, 0);
  }
};

struct Conv2d final : Activated {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of channels").at_least(1);
    fields.add("kernel", window.kernel, "The side of the square window").at_least(1).at_most(1000);
    fields.add("stride", window.stride, "Pixels from one window to the next").at_least(1);
    fields.add("padding", window.padding, "Zeros around each edge").at_most(1000);
    fields.add("channels_last", channels_last,
               "Whether an observation is [height, width, channels]; unset: judged by its shape");
    declare_activation(fields);
    declare_gain(fields);
    declare_learning(fields);
  }

  InputSpec::Form form(std::size_t) const override { return InputSpec::Form::image; }

  void build(const LayerContext& context, Layer& layer) const override {
    const Layer& input = *context.inputs[0];
    const Shape& image = input.shape;
    if (image.size() != 3)
      context.refuse("input",
                     fmt::format("needs [channels, height, width], but reads {}", describe(input)));
    if (channels_last && input.op != Op::input)
      context.refuse("channels_last", "reads another layer, whose channels always come first");
    if (std::min(image[1], image[2]) + 2 * window.padding < window.kernel) {
      context.refuse("kernel", fmt::format("has a kernel of [{0}, {0}], which does not fit in {1}",
                                           window.kernel, describe(input)));
    }
    const auto fit = [&](std::size_t side) {
      return (side + 2 * window.padding - window.kernel) / window.stride + 1;
    };
    layer.shape = {context.required_size(), fit(image[1]), fit(image[2])};
    layer.activation = activation;
    layer.window = window;
    add_parameter(layer, "weight", {layer.shape[0], image[0], window.kernel, window.kernel},
                  Start::orthogonal, gain.value_or(context.usual_gain));
    add_parameter(layer, "bias", {layer.shape[0]}, Start::constant, 0);
  }

  Window window;
};

struct LayerNorm final : Activated {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    declare_activation(fields);
    declare_learning(fields);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.activation = activation;
    add_parameter(layer, "weight", layer.shape, Start::constant, 1);
    add_parameter(layer, "bias", layer.shape, Start::constant, 0);
  }
};

struct Embedding final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The length of each choice's vector").at_least(1);
    declare_learning(fields);
  }

  InputSpec::Form form(std::size_t) const override { return InputSpec::Form::indices; }

  void build(const LayerContext& context, Layer& layer) const override {
    const std::size_t choices = required_choices(context);
    layer.shape = context.inputs[0]->shape;
    layer.shape.push_back(context.required_size());
    add_parameter(layer, "weight", {choices, layer.shape.back()}, Start::normal, 1);
  }
};

template <std::size_t Gates, std::size_t Memories>
struct Recurrent final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of units").at_least(1);
    declare_learning(fields);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    const std::size_t units = context.required_size();
    layer.shape = {units};
    layer.state.size = Memories * units;
    add_cell(layer, "", Gates * units, context.inputs[0]->width(), units);
  }
};

/// Its input may not be built yet, so it has only the size to go by.
struct Previous final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "That of the input; needed only in a cycle, if the input sets none")
        .at_least(1);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    if (context.inputs.empty() && !context.size)
      context.refuse("size",
                     fmt::format("needs a size, since that of '{}' depends on it", inputs[0]));
    layer.shape = context.inputs.empty() ? Shape{*context.size} : context.inputs[0]->shape;
    layer.state.size = layer.width();
  }
};

struct Flatten final : LayerOptions {
  void declare_keys(Fields& fields) override { declare_input(fields); }
  void build(const LayerContext& context, Layer& layer) const override {
    layer.shape = {context.inputs[0]->width()};
  }
};

struct Concat final : LayerOptions {
  void declare_keys(Fields& fields) override { declare_inputs(fields); }

  void build(const LayerContext& context, Layer& layer) const override {
    const Layer& first = *context.inputs[0];
    layer.shape = first.shape;
    layer.shape[0] = 0;
    for (const Layer* input : context.inputs) {
      if (!std::ranges::equal(std::span(input->shape).subspan(1),
                              std::span(first.shape).subspan(1))) {
        context.refuse(
            "input", fmt::format("cannot join {} and {}", describe(first), describe(*input)),
            "shapes may differ only in their first axis; a flatten layer leaves just one");
      }
      layer.shape[0] += input->shape[0];
    }
  }
};

struct Add final : Activated {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields);
    declare_activation(fields);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.activation = activation;
    for (const Layer* input : context.inputs) {
      if (input->shape == layer.shape) continue;
      context.refuse("input", fmt::format("cannot add {} and {}", describe(*context.inputs[0]),
                                          describe(*input)));
    }
  }
};

struct Dropout final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("rate", dropout.rate, "The share of units that are set to 0").at_least(0).below(1);
    fields.add("environmental", dropout.is_environmental,
               "Drop the same places on the last axis for a whole episode, as do all such layers");
    fields.add("spare", dropout.spare, "So many places at the end of the last axis are left alone");
  }

  void build(const LayerContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    if (dropout.spare > (layer.shape.empty() ? 1 : layer.shape.back())) {
      context.refuse("spare", fmt::format("cannot spare {} on the last axis of {}", dropout.spare,
                                          describe(*context.inputs[0])));
    }
    layer.feed = {.form = InputSpec::Form::noise, .dropout = dropout};
  }

  DropoutSpec dropout{.rate = 0.1};
};

struct Encoder final : LayerOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    fields.add("size", size, "The number of units in each direction").at_least(1);
    fields.add("embedding", embedding, "The length of each token's vector; unset: `size`")
        .at_least(1);
    declare_learning(fields);
  }

  InputSpec::Form form(std::size_t) const override { return InputSpec::Form::indices; }

  void build(const LayerContext& context, Layer& layer) const override {
    const std::size_t tokens = required_choices(context);
    const std::size_t units = context.required_size();
    layer.shape = context.inputs[0]->shape;
    layer.shape.push_back(2 * units);
    add_parameter(layer, "embedding", {tokens, embedding.value_or(units)}, Start::normal, 1);
    for (const char* suffix : {"_l0", "_l0_reverse"})
      add_cell(layer, suffix, 4 * units, embedding.value_or(units), units);
  }

  std::optional<std::size_t> embedding;
};

/// Matches a query against items, which lie along all but the last axis of its second input.
class Matcher : public LayerOptions {
 public:
  InputSpec::Form form(std::size_t position) const final {
    return std::array{InputSpec::Form::features, InputSpec::Form::items,
                      InputSpec::Form::indices}[std::min<std::size_t>(position, 2)];
  }

 protected:
  /// Returns the number of items.
  static std::size_t add_key(const LayerContext& context, Layer& layer, double gain) {
    const Layer& items = *context.inputs[1];
    if (items.shape.size() < 2)
      context.refuse("input", "needs items as [count, width], but reads " + describe(items));
    add_matrix(layer, "weight", items.shape.back(), context.inputs[0]->width(), gain);
    add_parameter(layer, "bias", {items.shape.back()}, Start::constant, 0);
    return items.width() / items.shape.back();
  }
};

struct Attention final : Matcher {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields, "The query, the items, and perhaps a part whose zeros hide items");
    declare_learning(fields);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    if (inputs.size() != 2 && inputs.size() != 3)
      context.refuse("input", "needs [query, items] or [query, items, mask]");
    const std::size_t count = add_key(context, layer, 1);
    layer.shape = {context.inputs[1]->shape.back()};
    const Layer& mask = *context.inputs.back();
    if (inputs.size() == 2 || (!mask.feed.parts.empty() && mask.width() == count)) return;
    context.refuse("input", fmt::format("needs a part of the observation with {} numbers as its "
                                        "mask, but reads {}",
                                        count, describe(mask)));
  }
};

struct Scores final : Matcher {
  void declare_keys(Fields& fields) override {
    declare_inputs(fields, "The query and the items");
    declare_learning(fields);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    if (inputs.size() != 2) context.refuse("input", "needs [query, items]");
    layer.shape = {add_key(context, layer, context.usual_gain)};
  }
};

}  // namespace

const Family& layer_kinds() {
  static const Family family{{
      kind_of<Dense>("dense", "activation(weight * input + bias), over the whole input"),
      kind_of<Conv2d>("conv2d", "A convolution over an image"),
      kind_of<LayerNorm>(
          "layer_norm",
          "Mean 0 and variance 1 over the whole input, then a learned scale and bias"),
      kind_of<Embedding>("embedding", "A learned vector for each choice of a discrete observation"),
      kind_of<Recurrent<3, 1>>("gru", "A gated recurrent unit, as PyTorch's GRUCell"),
      kind_of<Recurrent<4, 2>>("lstm", "A long short-term memory, as PyTorch's LSTMCell"),
      kind_of<Previous>("previous", "Its input one step earlier; zeros at an episode's start"),
      kind_of<Flatten>("flatten", "Its input as one axis"),
      kind_of<Concat>("concat", "Its inputs joined along their first axis"),
      kind_of<Add>("add", "The sum of inputs of one shape"),
      kind_of<Dropout>("dropout", "In training, zeroes random units and scales up the rest"),
      kind_of<Encoder>("encoder",
                       "An embedding and a bidirectional LSTM along tokens, of which the first "
                       "choice is padding"),
      kind_of<Attention>("attention",
                         "The mean of items, weighted by how well each matches a query"),
      kind_of<Scores>("scores", "For each item, its product with weight * query + bias"),
  }};
  return family;
}

}  // namespace rltrain
