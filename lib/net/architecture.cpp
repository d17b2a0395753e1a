#include "net/architecture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/module.hpp"
#include "config/key_error.hpp"
#include "net/fused_network.hpp"
#include "net/inputs.hpp"
#include "net/orthogonal.hpp"
#include "net/torch_module.hpp"

namespace rltrain {
namespace {

/// Beyond this many weights in one layer, BLAS's packing pays for libtorch's overhead.
constexpr std::size_t largest_fused_layer = 1 << 20;

/// For observations that are not all reals.
class Decoding final : public Network {
 public:
  Decoding(std::unique_ptr<Network> inner, const Spaces& spaces, std::size_t width)
      : inner_(std::move(inner)),
        parts_(spaces.observation),
        layout_(spaces.row_layout()),
        width_(width) {}

  std::span<const ConstMatrix> forward(const ParameterView& parameters,
                                       const NetworkInputs& inputs) override {
    const Matrix features = features_.reshape(inputs.observations.rows, width_);
    for (std::size_t row = 0; row < features.rows; ++row) {
      std::size_t column = 0;
      for (std::size_t i = 0; i < parts_.size(); ++i) {
        const std::size_t count = feature_count(parts_[i]);
        write_features(parts_[i], layout_.parts[i].of(inputs.observations.row(row)),
                       features.row(row).subspan(column, count));
        column += count;
      }
    }
    return inner_->forward(parameters, {features});
  }

  void backward(std::span<const ConstMatrix> output_gradients, const Gradients& into) override {
    inner_->backward(output_gradients, into);
  }

 private:
  std::unique_ptr<Network> inner_;
  std::vector<ObservationPart> parts_;
  RowLayout layout_;
  std::size_t width_;
  MatrixBuffer features_;
};

}  // namespace

Architecture::Architecture(const NetworkOptions& options, const Spaces& spaces,
                           NetworkRequest request)
    : spaces_(spaces), request_(std::move(request)) {
  std::size_t observation_width = 0;
  for (const ObservationPart& part : spaces.observation) observation_width += feature_count(part);
  const Graph declared = build_graph(options, observation_width, request_.heads);
  Names heads;
  for (const Head& head : request_.heads) heads.push_back(head.name);
  graph_ = declared.cut(heads);
  for (const Layer& layer : declared.layers) {
    if (!graph_.find(layer.name)) unused_layers_.push_back(layer.name);
  }
  lay_out();
  choose_backend(options.backend);
}

void Architecture::lay_out() {
  for (const GroupRequest& group : request_.groups) {
    layout_.start_group(group.name);
    const Graph needed = graph_.cut(group.heads);
    for (Layer& layer : graph_.layers) {
      if (layer.weight.size > 0 || !needed.find(layer.name)) continue;
      layer.weight = layout_.add(layer.name + ".weight", {layer.width, layer.input_width});
      layer.bias = layout_.add(layer.name + ".bias", {layer.width});
    }
    for (const FreeParameter& free : group.free) layout_.add(free.name, {free.size});
  }
}

void Architecture::choose_backend(Backend wanted) {
  if (wanted == Backend::torch && !has_module("torch")) {
    throw KeyError("network.backend", "this build of rltrain has no torch back end",
                   "build it with libtorch installed, or use \"fused\"");
  }
  if (wanted != Backend::automatic) {
    backend_ = wanted;
    backend_reason_ = "set by network.backend";
    return;
  }
  const Layer& largest = *std::ranges::max_element(
      graph_.layers, {}, [](const Layer& layer) { return layer.weight.size; });
  const std::string limit = format_count(largest_fused_layer);
  if (largest.weight.size <= largest_fused_layer) {
    backend_reason_ = fmt::format("no layer has more than {} weights", limit);
  } else if (has_module("torch")) {
    backend_ = Backend::torch;
    backend_reason_ = fmt::format("layer '{}' has more than {} weights", largest.name, limit);
  } else {
    backend_reason_ = "this build has no torch back end";
  }
}

const std::string& Architecture::backend_name() const {
  return backend_names()[static_cast<std::size_t>(backend_)];
}

Floats Architecture::initial_parameters(Seed seed) const {
  Floats parameters(layout_.size());
  for (const Layer& layer : graph_.layers) {
    Random random(seed / layer.name);
    fill_orthogonal({layer.weight.of(parameters).data(), layer.input_width, layer.width},
                    layer.gain, random);
  }
  for (const GroupRequest& group : request_.groups) {
    for (const FreeParameter& free : group.free) {
      std::ranges::fill(layout_.find(free.name)->range.of(parameters), free.initial);
    }
  }
  return parameters;
}

std::unique_ptr<Network> Architecture::make_network(const Names& heads) const {
  const Graph cut = graph_.cut(heads);
  auto network = backend_ == Backend::fused
                     ? make_fused_network(cut)
                     : std::unique_ptr<Network>(torch_module().make_network(cut));
  const RowLayout layout = spaces_.row_layout();
  if (layout.reals == layout.width) return network;
  return std::make_unique<Decoding>(std::move(network), spaces_, cut.observation_width);
}

}  // namespace rltrain
