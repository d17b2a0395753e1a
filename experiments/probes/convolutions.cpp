// Times rltrain's convolution beside oneDNN's, in turns, on one thread. It prints the rows of a
// table in microseconds for each image: a forward pass, and both gradients.
//
// oneDNN is timed twice: alone, in the layouts that it likes best, and with the reorders from and
// to the float32 [channels, height, width] of the layers around it.
#include <fmt/format.h>

#include <algorithm>
#include <dnnl.hpp>
#include <functional>

#include "base/clock.hpp"
#include "base/random.hpp"
#include "net/fused/convolution.hpp"
#include "net/layers/table.hpp"

namespace rltrain {
namespace {

constexpr std::size_t batch = 128;

struct Case {
  const char* name;
  std::size_t channels, side, filters;
  ConvGeometry geometry;
  bool is_first;  // It needs no gradient of its input.

  std::size_t out() const {
    return (side + 2 * geometry.padding - geometry.kernel) / geometry.stride + 1;
  }
  std::size_t weights() const { return filters * channels * geometry.kernel * geometry.kernel; }
};

Floats random_floats(std::size_t count) {
  Random random;
  Floats floats(count);
  for (float& value : floats) value = static_cast<float>(random.uniform());
  return floats;
}

class Fused {
 public:
  Fused(const Case& own, Precision precision)
      : is_first_(own.is_first),
        graph_{.layers = layers_of(own), .outputs = {1}, .precision = precision},
        parameters_(random_floats(own.weights() + own.filters)),
        gradient_(parameters_.size()),
        images_(random_floats(batch * graph_.layers[0].width())),
        outputs_(batch * graph_.layers[1].width()),
        image_gradients_(images_.size()) {}

  void operator()() {
    context_.parameters = {parameters_, context_.parameters.version + 1};
    const Matrix images{images_.data(), batch, images_.size() / batch};
    const Matrix outputs{outputs_.data(), batch, outputs_.size() / batch};
    for (std::size_t row = 0; row < batch; ++row)
      convolution_.forward(images.slice(row, 1), outputs.row(row));
    for (std::size_t row = 0; !is_first_ && row < batch; ++row) {
      std::ranges::copy(convolution_.image_gradient(outputs.row(row)),
                        &image_gradients_[row * images.columns]);
    }
    convolution_.write_parameter_gradient(images, outputs, gradient_);
  }

 private:
  static std::vector<Layer> layers_of(const Case& own) {
    LayerParameter weight, bias;
    weight.range = {0, own.weights()};
    bias.range = {own.weights(), own.filters};
    return {{.name = "image",
             .kind = &input_kind,
             .shape = {own.channels, own.side, own.side},
             .settings = InputSpec()},
            {.name = "convolution",
             .kind = &layer_kind("conv2d"),
             .inputs = {0},
             .shape = {own.filters, own.out(), own.out()},
             .parameters = {weight, bias},
             .settings = own.geometry}};
  }

  bool is_first_;
  Graph graph_;
  fused::NodeContext context_{graph_, simd::kernels()};
  fused::Convolution convolution_{graph_.layers[1], context_};
  Floats parameters_, gradient_, images_, outputs_, image_gradients_;
};

class OneDnn {
 public:
  OneDnn(const Case& own, Precision precision) {
    const auto dims = [](auto... sizes) {
      return Memory::dims{static_cast<Memory::dim>(sizes)...};
    };
    const auto [kernel, stride, padding] = own.geometry;
    const Type type = precision == Precision::bf16 ? Type::bf16 : Type::f32;
    const Memory::desc images(dims(batch, own.channels, own.side, own.side), type, Tag::any);
    const Memory::desc outputs(dims(batch, own.filters, own.out(), own.out()), type, Tag::any);
    const Memory::desc weights(dims(own.filters, own.channels, kernel, kernel), type, Tag::any);
    const Memory::desc weight_gradient(weights.get_dims(), Type::f32, Tag::any);
    const Memory::desc bias(dims(own.filters), Type::f32, Tag::x);
    const Memory::dims strides = dims(stride, stride), pads = dims(padding, padding);
    const auto algorithm = dnnl::algorithm::convolution_auto;

    const dnnl::convolution_forward::primitive_desc forward(
        engine_, dnnl::prop_kind::forward_training, algorithm, images, weights, bias, outputs,
        strides, pads, pads);
    add(forward, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS}, {DNNL_ARG_DST});
    if (!own.is_first) {
      add(dnnl::convolution_backward_data::primitive_desc(engine_, algorithm, images, weights,
                                                          outputs, strides, pads, pads, forward),
          {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS}, {DNNL_ARG_DIFF_SRC});
    }
    add(dnnl::convolution_backward_weights::primitive_desc(engine_, algorithm, images,
                                                           weight_gradient, bias, outputs, strides,
                                                           pads, pads, forward),
        {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST}, {DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS});
    run(true);
  }

  void run(bool reorders) {
    for (const Step& step : steps_) {
      if (reorders || !step.is_reorder) step.primitive.execute(stream_, step.arguments);
    }
    stream_.wait();
  }

 private:
  using Memory = dnnl::memory;
  using Type = Memory::data_type;
  using Tag = Memory::format_tag;

  struct Step {
    dnnl::primitive primitive;
    std::unordered_map<int, Memory> arguments;
    bool is_reorder = false;
  };

  static Step reorder(const Memory& from, const Memory& to) {
    return {dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}, true};
  }

  Memory plain_like(const Memory& memory) const {
    const Memory::dims dims = memory.get_desc().get_dims();
    const Memory plain({dims, Type::f32, dims.size() == 1 ? Tag::a : Tag::abcd}, engine_);
    std::ranges::copy(random_floats(plain.get_desc().get_size() / sizeof(float)),
                      static_cast<float*>(plain.get_data_handle()));
    return plain;
  }

  /// An input that an earlier step has in the same layout is not reordered again.
  void add(const dnnl::primitive_desc& description, const std::vector<int>& inputs,
           const std::vector<int>& outputs) {
    const auto layout_of = [&](int argument) {
      return description.query_md(dnnl::query::exec_arg_md, argument);
    };
    Step step{dnnl::primitive(description), {}};
    for (const int input : inputs) {
      Memory& memory = inputs_[input];
      if (!memory || memory.get_desc() != layout_of(input)) {
        memory = Memory(layout_of(input), engine_);
        steps_.push_back(reorder(plain_like(memory), memory));
      }
      step.arguments[input] = memory;
    }
    for (const int output : outputs) step.arguments[output] = Memory(layout_of(output), engine_);
    steps_.push_back(step);
    for (const int output : outputs)
      steps_.push_back(reorder(step.arguments[output], plain_like(step.arguments[output])));
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::unordered_map<int, Memory> inputs_;
  std::vector<Step> steps_;
};

void print_row(const Case& own, Precision precision) {
  Fused fused(own, precision);
  OneDnn other(own, precision);
  const std::vector<std::function<void()>> contenders{std::ref(fused), [&] { other.run(false); },
                                                      [&] { other.run(true); }};
  constexpr std::size_t turns = 21;
  std::vector<std::vector<double>> times(contenders.size());
  for (std::size_t i = 0; i < turns * contenders.size(); ++i) {
    const Clock::time_point start = Clock::now();
    contenders[i % contenders.size()]();
    times[i % contenders.size()].push_back(seconds_between(start, Clock::now()) * 1e6 / batch);
  }
  for (std::vector<double>& own_times : times) std::ranges::sort(own_times);
  const auto operations =
      static_cast<double>((own.is_first ? 4 : 6) * own.weights() * own.out() * own.out());
  fmt::print("| {} | {} | {:.3g} | {:.0f} | {:.3g} | {:.3g} |\n", own.name,
             precision == Precision::bf16 ? "bf16" : "float32", times[0][turns / 2],
             operations / times[0][turns / 2] / 1e3, times[1][turns / 2], times[2][turns / 2]);
}

}  // namespace
}  // namespace rltrain

int main() {
  using namespace rltrain;
  const std::vector<Case> cases{
      {"4 x 84 x 84, 32 filters of 8, stride 4", 4, 84, 32, {8, 4}, true},
      {"32 x 20 x 20, 64 filters of 4, stride 2", 32, 20, 64, {4, 2}, false},
      {"64 x 9 x 9, 64 filters of 3", 64, 9, 64, {3, 1}, false},
      {"4 x 10 x 10, 16 filters of 3", 4, 10, 16, {3, 1}, true},
      {"16 x 8 x 8, 32 filters of 3, stride 2", 16, 8, 32, {3, 2}, false},
      {"64 x 8 x 8, 64 filters of 3, padded", 64, 8, 64, {3, 1, 1}, false}};
  for (const Case& own : cases) print_row(own, Precision::float32);
  if (!simd::kernels().bf16) return 0;
  for (const Case& own : cases) print_row(own, Precision::bf16);
}
