// Each kind's keys, shape and parameters. What it computes is in fused/, module/ and export/.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using Start = LayerParameter::Start;

void add_parameter(Layer& layer, const char* role, Shape shape, Start start, double scale) {
  LayerParameter& parameter = layer.parameters.emplace_back();
  parameter.name = layer.name + "." + role;
  parameter.shape = std::move(shape);
  parameter.start = start;
  parameter.scale = scale;
}

void add_matrix(Layer& layer, const char* role, std::size_t out, std::size_t in, double gain) {
  add_parameter(layer, role, {out, in}, Start::orthogonal, gain);
  layer.parameters.back().is_transposed = true;
}

std::string describe(const Layer& input) { return fmt::format("'{}' {}", input.name, input.shape); }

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

  Feed::Form form() const override { return Feed::Form::image; }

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

  Feed::Form form() const override { return Feed::Form::indices; }

  void build(const LayerContext& context, Layer& layer) const override {
    if (context.choices == 0) {
      context.refuse(
          "input",
          fmt::format("needs a Discrete or MultiDiscrete part of the observation, but reads {}",
                      describe(*context.inputs[0])));
    }
    layer.shape = context.inputs[0]->shape;
    layer.shape.push_back(context.required_size());
    add_parameter(layer, "weight", {context.choices, layer.shape.back()}, Start::normal, 1);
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
    add_matrix(layer, "weight_ih", Gates * units, context.inputs[0]->width(), 1);
    add_matrix(layer, "weight_hh", Gates * units, units, 1);
    add_parameter(layer, "bias_ih", {Gates * units}, Start::constant, 0);
    add_parameter(layer, "bias_hh", {Gates * units}, Start::constant, 0);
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
    fields.add("rate", rate, "The share of units that are set to 0").at_least(0).below(1);
  }

  void build(const LayerContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.feed = {.form = Feed::Form::noise, .dropout_rate = rate};
  }

  double rate = 0.1;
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
  }};
  return family;
}

}  // namespace rltrain
