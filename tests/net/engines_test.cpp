// The two back ends against each other, and against finite differences, on random graphs.
#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "config/toml_writer.hpp"
#include "net/fused/engine.hpp"
#include "net/torch_module.hpp"
#include "random_batch.hpp"
#include "random_graph.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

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
    // With few rows, batch norm's gradient is mostly rounding error.
    batch.is_training = batch.rows > 7 && trial % 3 > 0;
    visit(trial, drawn, batch);
  }
}

TEST_CASE("layer table: every kind is complete, has a torch row, and is compared with libtorch") {
  std::set<std::string_view> compared;
  for_each_compared_case([&](int, const RandomGraph&, const RandomBatch& batch) {
    for (const Layer& layer : batch.graph.layers) compared.insert(layer.kind->name);
  });
  for (const LayerKind* kind : layer_table()) {
    if (kind->runs_python) continue;  // test_torch_layer.py compares it with the built-in layers.
    INFO("kind ", std::string(kind->name));
    CHECK(&layer_kind(kind->name) == kind);  // No earlier row has its name.
    CHECK(!kind->help.empty());
    CHECK((kind->make_options && kind->make_node && kind->export_onnx && kind->extra_memory));
    CHECK_MESSAGE(torch_module().has_layer_kind(kind->name), "add a row to net/module/layers.hpp");
    CHECK_MESSAGE(compared.contains(kind->name), "add a case to RandomGraph::make_part");
  }
  CHECK(compared.size() == layer_table().size());  // With `input_kind` in place of the torch layer.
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
          parameter.lr_scale == 0 || parameter.is_buffer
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
  const Spaces spaces{{{"observation", {3}, ObservationPart::Type::choice, {0}, {5}}},
                      {{.choices = 2}}};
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
