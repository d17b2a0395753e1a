// The two back ends against each other, and against finite differences, on random graphs.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "config/toml_writer.hpp"
#include "net/fused/engine.hpp"
#include "net/torch_module.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using Type = ObservationPart::Type;

/// A graph with odd sizes, layers that are read many times or never, outputs that read each other,
/// tied weights and cycles. Every layer kind needs a case in `make_part`.
class RandomGraph {
 public:
  RandomGraph(Random& random, Names activations, std::size_t widest)
      : random_(random), activations_(std::move(activations)), widest_(widest) {
    spaces = {{{"observation.vector", {size()}},
               {"observation.image", {5, 6, 2}, Type::byte},
               {"observation.words", {3}, Type::choice, {-1}, {1}},
               {"observation.things", {3, 2, 2}}},
              {{.low = {-1, -1}, .high = {1, 1}}}};
    for (std::size_t count = 1 + random.below(7); count > 0; --count) grow();
    add_head(flat_layers_.back());
    for (std::size_t i = 0; i < 2; ++i) add_head(flat_layers_[random.below(flat_layers_.size())]);
  }

  Architecture architecture() const {
    NetworkOptions options;
    options.layers = read_layers(layers);
    // Architecture demands that exactly the heads that depend on the action say so.
    const Graph declared = build_graph(options, spaces, request_.heads);
    NetworkRequest request = request_;
    for (Head& head : request.heads)
      head.reads_action = declared.subgraph({head.name}).find("action").has_value();
    if (std::ranges::none_of(request.heads, &Head::reads_action)) {
      // Then there is no such input, not even for an unused layer.
      const Graph used = declared.subgraph(request.groups[0].heads);
      std::erase_if(*options.layers,
                    [&](const NamedLayer& layer) { return !used.find(layer.name); });
    }
    return {options, spaces, request};
  }

  Spaces spaces;
  Value layers = Value::table();

 private:
  std::size_t size() { return 1 + random_.below(random_.below(3) == 0 ? 4 : widest_); }
  const std::string& any(const Names& names) { return names[random_.below(names.size())]; }

  std::string add(const std::string& kind, const Value& input,
                  std::initializer_list<Value::Member> keys = {}) {
    const std::string name = kind + std::to_string(layers.members().size());
    Value& layer = layers.set(name, Value::table(keys));
    layer.set("kind", kind);
    layer.set("input", input);
    return name;
  }

  std::string dense(const std::string& input, std::size_t units) {
    return add("dense", input,
               {{"size", units},
                {"activation", any(activations_)},
                {"gain", 0.8},
                {"frozen", random_.below(8) == 0}});
  }

  std::string trainable(const std::string& input, std::size_t units) {
    const std::string kind = any({"dense", "gru", "lstm"});
    if (kind == "dense") return dense(input, units);
    return add(kind, input, {{"size", units}});
  }

  std::string convolve(const std::string& input) {
    return add("conv2d", input,
               {{"size", 1 + random_.below(5)},
                {"kernel", 1 + random_.below(3)},
                {"stride", 1 + random_.below(2)},
                {"padding", 1},
                {"activation", any(activations_)}});
  }

  std::string tied_pair(const std::string& input, std::size_t units) {
    const std::string owner = trainable(dense(input, units), units);
    const std::string kind = layers.at(owner).at("kind").string();
    return add(kind, owner, {{"weights", owner}});
  }

  std::string cycle(const std::string& input, std::size_t units) {
    const std::string before = add("previous", "", {{"size", units}});
    const std::string core = trainable(add("concat", Value::Array{input, before}), units);
    layers.find(before)->set("input", core);
    return random_.below(2) == 0 ? core : before;
  }

  std::string items(std::size_t units) {
    if (random_.below(3) == 0) return add("embedding", "observation.words", {{"size", units}});
    if (random_.below(3) == 0) {
      return add("encoder", Value::Array{"observation.things", "observation.words"},
                 {{"size", units}});
    }
    return add("encoder", "observation.words", {{"size", units}, {"embedding", size()}});
  }

  std::string make_part() {
    const std::string input = any(flat_layers_);
    const std::size_t units = size();
    switch (random_.below(13)) {
      case 0:
        return add("layer_norm", dense(input, units + 7), {{"activation", any(activations_)}});
      case 1: return add("concat", Value::Array{input, any(flat_layers_), input});
      case 2:
        return add("add", Value::Array{dense(input, units), trainable(any(flat_layers_), units)},
                   {{"activation", any(activations_)}});
      case 3:
        return add(
            "dropout", input,
            {{"rate", 0.3}, {"environmental", random_.below(2) == 0}, {"spare", random_.below(2)}});
      case 4: return add("flatten", add("embedding", "observation.words", {{"size", units}}));
      case 5: {
        const std::string shared = convolve("observation.image");
        return add("concat", Value::Array{add("flatten", convolve(shared)),
                                          add("flatten", convolve(shared))});
      }
      case 6: return add("previous", input);
      case 7: return tied_pair(input, units);
      case 8: return cycle(input, units);
      case 9: return add("attention", Value::Array{input, items(units), "observation.words"});
      case 10:
        return add("scores",
                   Value::Array{input, random_.below(2) == 0 ? items(units) : "observation.image"});
      case 11: {
        const std::string shared = items(units);
        const std::string before =
            add("previous", "",
                {{"size", layers.at(shared).at("kind") == "encoder" ? 2 * units : units}});
        const std::string focus = add("attention", Value::Array{before, shared});
        layers.find(before)->set("input", focus);
        return add("scores", Value::Array{focus, shared});
      }
      default: return trainable(input, units);
    }
  }

  void grow() { flat_layers_.push_back(make_part()); }

  void add_head(const std::string& input) {
    const std::size_t units = size();
    const std::string name = flat_layers_.emplace_back(dense(std::string(input), units));
    request_.heads.push_back({name, units, 1, "", true});
    request_.groups[0].heads.push_back(name);
  }

  Random& random_;
  Names activations_;
  std::size_t widest_;
  Names flat_layers_{"observation", "observation.vector", "action"};
  NetworkRequest request_{.heads = {}, .groups = {{"all", {}}}, .acting = {}};
};

/// Random parameters and sequences of unequal lengths. The loss is a random weighted sum of the
/// network's outputs.
struct RandomBatch {
  RandomBatch(const Architecture& architecture, Spaces graph_spaces, std::size_t sequences,
              Random& random)
      : graph(architecture.graph()),
        spaces(std::move(graph_spaces)),
        parameters(architecture.initial_parameters(Seed(random.bits()))) {
    for (const Parameter& parameter : architecture.layout().parameters()) {
      if (parameter.shape.size() > 1) continue;
      for (float& bias : parameter.range.of(parameters))
        bias += static_cast<float>(0.3 * random.normal());
    }
    for (std::size_t active = sequences; steps.size() < 4 && (active > 0 || steps.empty());
         active -= random.below(active + 1) / 2) {
      steps.push_back({rows, active});
      rows += active;
    }
    const RowLayout layout = spaces.row_layout();
    observations = normal_floats(rows * layout.width, random);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span<float> columns = Range{row * layout.width, layout.width}.of(observations);
      std::generate_n(bytes_in(layout.parts[1].of(columns)), spaces.observation[1].size(),
                      [&] { return random.below(256); });
      for (float& word : layout.parts[2].of(columns))
        word = static_cast<float>(random.below(3)) - 1;
      starts.push_back(random.below(5) == 0 ? 1 : 0);
      seeds.push_back(random.bits());
    }
    actions = normal_floats(rows * 2, random);
    states = normal_floats(sequences * graph.state_width, random, 0.5);
    for (const std::size_t output : graph.outputs) {
      weights.push_back(normal_floats(rows * graph.layers[output].width(), random));
      gradients.push_back({weights.back().data(), rows, graph.layers[output].width()});
    }
  }

  NetworkInputs inputs() const {
    return {{observations.data(), rows, spaces.observation_width()},
            {actions.data(), rows, 2},
            seeds,
            {steps, starts, {states.data(), steps[0].size, graph.state_width}}};
  }

  struct Result {
    Floats outputs, states, parameter_gradient, action_gradient;
  };

  Result run(std::unique_ptr<Engine> engine) {
    Network network(graph, spaces, std::move(engine));
    Result result;
    // The second pass runs on dirty buffers and a warm sentence cache.
    for (int pass = 0; pass < 2; ++pass) {
      result = {{},
                Floats(rows * graph.state_width),
                Floats(parameters.size()),
                Floats(actions.size(), NAN)};
      for (const ConstMatrix& output : network.forward({parameters, version}, inputs()))
        result.outputs.insert(result.outputs.end(), output.data, output.data + output.size());
      network.write_states({result.states.data(), rows, graph.state_width});
      network.backward(gradients,
                       {result.parameter_gradient, {result.action_gradient.data(), rows, 2}});
    }
    return result;
  }

  const Graph& graph;
  Spaces spaces;
  std::size_t rows = 0;
  std::uint64_t version = 0;
  Floats parameters, observations, actions, states;
  std::vector<Range> steps;
  std::vector<std::uint8_t> starts;
  std::vector<std::uint64_t> seeds;
  std::vector<Floats> weights;
  std::vector<ConstMatrix> gradients;
};

/// Every engine that this machine can run, by name, except libtorch on the CPU.
std::map<std::string, std::unique_ptr<Engine>> other_engines(const Graph& graph) {
  std::map<std::string, std::unique_ptr<Engine>> engines;
  for (const simd::Kernels* kernels : simd::kernels_of_every_target())
    engines[kernels->target] = make_fused_engine(graph, *kernels);
  if (torch_module().has_cuda()) engines["cuda"] = make_torch_engine(graph, "cuda");
  return engines;
}

/// Calls visit(trial, drawn, batch) for each case that is compared with libtorch.
template <class Visit>
void for_each_compared_case(Visit visit) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const RandomGraph drawn(random, activation_names(), trial % 4 == 0 ? 150 : 20);
    const Architecture architecture = drawn.architecture();
    RandomBatch batch(architecture, drawn.spaces,
                      trial % 10 == 1 ? 0 : 1 + random.below(trial % 20 == 0 ? 150 : 9), random);
    visit(trial, drawn, batch);
  }
}

TEST_CASE("layer table: every kind is complete, has a torch row, and is compared with libtorch") {
  std::set<std::string_view> compared;
  for_each_compared_case([&](int, const RandomGraph&, const RandomBatch& batch) {
    for (const Layer& layer : batch.graph.layers) compared.insert(layer.kind->name);
  });
  for (const LayerKind* kind : layer_table()) {
    INFO("kind ", std::string(kind->name));
    CHECK(&layer_kind(kind->name) == kind);  // No earlier row has its name.
    CHECK(!kind->help.empty());
    CHECK((kind->make_options && kind->make_node && kind->export_onnx && kind->extra_memory));
    CHECK_MESSAGE(torch_module().has_layer_kind(kind->name), "add a row to net/module/layers.hpp");
    CHECK_MESSAGE(compared.contains(kind->name), "add a case to RandomGraph::make_part");
  }
  CHECK(compared.size() == 1 + layer_table().size());  // The one more is `input_kind`.
}

TEST_CASE("engines: every vector target, and a GPU if any, agrees with libtorch on random graphs") {
  std::size_t loops = 0;
  for_each_compared_case([&](int trial, const RandomGraph& drawn, RandomBatch& batch) {
    loops += batch.graph.loop.size > 2 ? 1 : 0;
    const RandomBatch::Result expected = batch.run(make_torch_engine(batch.graph));
    for (auto& engine : other_engines(batch.graph)) {
      INFO("trial ", trial, " on ", engine.first, "\n", to_inline_toml(drawn.layers));
      const RandomBatch::Result actual = batch.run(std::move(engine.second));
      check_close(actual.outputs, expected.outputs, 2e-5);
      check_close(actual.states, expected.states, 2e-5);
      check_close(actual.parameter_gradient, expected.parameter_gradient, 3e-4);
      check_close(actual.action_gradient, expected.action_gradient, 1e-4);
    }
  });
  CHECK(loops > 10);
}

TEST_CASE("fused engine: bfloat16 is close to float32 on random graphs" *
          doctest::skip(!simd::kernels().bf16)) {
  Random random;
  int rounded = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const RandomGraph drawn(random, {"linear", "tanh", "silu"}, 70);
    INFO(to_inline_toml(drawn.layers));
    const Architecture architecture = drawn.architecture();
    RandomBatch batch(architecture, drawn.spaces, 1 + random.below(9), random);
    Graph graph = batch.graph;
    const RandomBatch::Result expected = batch.run(make_fused_engine(graph));
    graph.precision = Precision::bf16;
    const RandomBatch::Result actual = batch.run(make_fused_engine(graph));
    CHECK(relative_error(actual.outputs, expected.outputs) < 0.02);
    CHECK(relative_error(actual.parameter_gradient, expected.parameter_gradient) < 0.02);
    CHECK(relative_error(actual.action_gradient, expected.action_gradient) < 0.02);
    rounded += actual.outputs != expected.outputs ? 1 : 0;
  }
  CHECK(rounded > 30);
}

TEST_CASE("fused engine: gradients match finite differences") {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const RandomGraph drawn(random, {"linear", "tanh", "sigmoid", "silu", "gelu"}, 6);
    INFO(to_inline_toml(drawn.layers));
    const Architecture architecture = drawn.architecture();
    Network network(architecture.graph(), drawn.spaces, make_fused_engine(architecture.graph()));
    RandomBatch batch(architecture, drawn.spaces, 2, random);
    const NetworkInputs inputs = batch.inputs();
    const auto loss = [&] {
      double sum = 0;
      const auto outputs = network.forward({batch.parameters, ++batch.version}, inputs);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        for (std::size_t j = 0; j < outputs[i].size(); ++j)
          sum += double{outputs[i].data[j]} * batch.weights[i][j];
      }
      return sum;
    };
    const RandomBatch::Result result = batch.run(make_fused_engine(architecture.graph()));
    for (const Parameter& parameter : architecture.layout().parameters()) {
      const Floats expected =
          parameter.lr_scale == 0
              ? Floats(parameter.range.size)
              : finite_differences(parameter.range.of(batch.parameters), loss, 2e-3F);
      check_close(parameter.range.of(result.parameter_gradient), expected, 3e-3);
    }
    check_close(result.action_gradient, finite_differences(batch.actions, loss, 2e-3F), 3e-3);
  }
}

TEST_CASE("encoder layer: a sentence is encoded once, until the parameters change") {
  static std::size_t words_read = 0;
  simd::Kernels counting = simd::kernels();
  counting.lstm = [](const simd::LstmStep& step, ConstMatrix hidden_gates, Matrix hidden) {
    words_read += hidden.rows;
    simd::kernels().lstm(step, hidden_gates, hidden);
  };
  const Spaces spaces{{{"observation", {3}, Type::choice, {0}, {5}}}, {{.choices = 2}}};
  const Config config =
      config_with({"network.layers={e={kind='encoder',input='observation',size=4}, "
                   "policy.input='e', value.input='e'}"});
  const Architecture architecture(config.network, spaces,
                                  config.algorithm->network_request(spaces, false));
  Network network(architecture.graph(), spaces, make_fused_engine(architecture.graph(), counting));
  const Floats parameters = architecture.initial_parameters(Seed(1));
  const auto cost_of = [&](const Floats& tokens, std::uint64_t version) {
    words_read = 0;
    network.forward({parameters, version}, {{tokens.data(), tokens.size() / 3, 3}});
    return words_read / 2;  // For each direction.
  };
  CHECK(cost_of({1, 2, 0, 3, 4, 5, 1, 2, 0}, 1) == 5);
  CHECK(cost_of({3, 4, 5, 1, 2, 0}, 1) == 0);
  CHECK(cost_of({3, 4, 5, 0, 0, 1}, 1) == 1);
  CHECK(cost_of({3, 4, 5}, 2) == 3);
}

TEST_CASE("fused engine: running step by step gives the same bits as whole sequences") {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const RandomGraph drawn(random, activation_names(), 40);
    const Architecture architecture = drawn.architecture();
    const Graph& graph = architecture.graph();
    RandomBatch batch(architecture, drawn.spaces, 5, random);
    const Floats expected = batch.run(make_fused_engine(graph)).outputs;

    Network network(graph, drawn.spaces, make_fused_engine(graph));
    const NetworkInputs all = batch.inputs();
    Floats actual;
    for (const Range& step : batch.steps) {
      const Matrix states{batch.states.data(), step.size, graph.state_width};
      const ConstMatrix first =
          network.forward({batch.parameters}, {all.observations.slice(step.offset, step.size),
                                               all.actions.slice(step.offset, step.size),
                                               step.of(all.seeds),
                                               {{}, step.of(batch.starts), states}})[0];
      actual.insert(actual.end(), first.data, first.data + first.size());
      network.write_states(states);
    }
    CHECK(std::ranges::equal(actual, std::span(expected).first(actual.size())));
  }
}

}  // namespace
}  // namespace rltrain::testing
