#include <cmath>

#include "net/fused_network.hpp"
#include "net/orthogonal.hpp"
#include "net/torch_module.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// A random tree of dense layers with odd sizes, in which outputs may feed each other.
Architecture random_architecture(Random& random, const Names& activations, std::size_t widest) {
  NetworkOptions options;
  options.layers.emplace();
  NetworkRequest request{.heads = {}, .groups = {{"all", {}}}, .acting = {}};
  const std::size_t count = 1 + random.below(6);
  for (std::size_t i = 0; i < count; ++i) {
    const auto layer = std::make_shared<LayerOptions>();
    const std::size_t input = random.below(i + 1);
    layer->input = input == i ? "observation" : std::to_string(input);
    layer->size = 1 + random.below(random.below(3) == 0 ? 4 : widest);
    layer->activation = static_cast<Activation>(
        *find_name(activation_names(), activations[random.below(activations.size())]));
    options.layers->insert(options.layers->begin(), {std::to_string(i), layer});
    if (i + 1 < count && random.below(2) == 0) continue;
    request.heads.push_back({std::to_string(i), *layer->size, 1});
    request.groups[0].heads.push_back(std::to_string(i));
  }
  return {options, {{{"observation", {1 + random.below(widest)}}}, {}}, request};
}

/// A loss that is a random weighted sum of a network's outputs.
struct Problem {
  Problem(const Architecture& architecture, std::size_t rows, Random& random)
      : graph(architecture.graph()),
        rows(rows),
        parameters(architecture.initial_parameters(Seed(random.bits()))),
        observations(normal_floats(rows * graph.observation_width, random)) {
    for (const Layer& layer : graph.layers) {
      for (float& bias : layer.bias.of(parameters)) bias = static_cast<float>(random.normal());
    }
    for (const std::size_t output : graph.outputs) {
      weights.push_back(normal_floats(rows * graph.layers[output].width, random));
      gradients.push_back({weights.back().data(), rows, graph.layers[output].width});
    }
  }

  std::span<const ConstMatrix> forward(Network& network) {
    return network.forward({parameters, ++version},
                           {{observations.data(), rows, graph.observation_width}});
  }

  struct Solution {
    Floats outputs, of_parameters, of_observations;
  };

  Solution solve(Network& network) {
    Solution solution{{}, Floats(parameters.size()), Floats(observations.size(), NAN)};
    for (const ConstMatrix& output : forward(network))
      solution.outputs.insert(solution.outputs.end(), output.data, output.data + output.size());
    network.backward(gradients, {solution.of_parameters,
                                 {solution.of_observations.data(), rows, graph.observation_width}});
    return solution;
  }

  const Graph& graph;
  std::size_t rows;
  std::uint64_t version = 0;
  Floats parameters, observations;
  std::vector<Floats> weights;
  std::vector<ConstMatrix> gradients;
};

TEST_CASE("the fused kernels agree with libtorch on random graphs, on every target") {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    const Architecture architecture = random_architecture(random, activation_names(), 150);
    const std::unique_ptr<Network> oracle(torch_module().make_network(architecture.graph()));
    Problem problem(architecture, trial == 0 ? 0 : 1 + random.below(trial % 10 == 0 ? 300 : 20),
                    random);
    const Problem::Solution expected = problem.solve(*oracle);
    for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
      INFO("trial ", trial, " on ", std::string(kernels->target));
      const Problem::Solution actual =
          problem.solve(*make_fused_network(architecture.graph(), *kernels));
      check_close(actual.outputs, expected.outputs, 2e-5);
      check_close(actual.of_parameters, expected.of_parameters, 3e-4);
      check_close(actual.of_observations, expected.of_observations, 1e-4);
    }
  }
}

TEST_CASE("the fused gradients match finite differences") {
  Random random;
  for (int trial = 0; trial < 20; ++trial) {
    const Architecture architecture =
        random_architecture(random, {"linear", "tanh", "sigmoid", "silu", "gelu"}, 20);
    const auto network = make_fused_network(architecture.graph());
    Problem problem(architecture, 3, random);
    const auto loss = [&] {
      double sum = 0;
      const auto outputs = problem.forward(*network);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        for (std::size_t j = 0; j < outputs[i].size(); ++j)
          sum += double{outputs[i].data[j]} * problem.weights[i][j];
      }
      return sum;
    };
    const Floats of_parameters = finite_differences(problem.parameters, loss);
    const Floats of_observations = finite_differences(problem.observations, loss);
    const Problem::Solution solution = problem.solve(*network);
    check_close(solution.of_parameters, of_parameters, 3e-3);
    check_close(solution.of_observations, of_observations, 3e-3);
  }
}

TEST_CASE("initial weights are orthogonal") {
  Random random;
  MatrixBuffer weights, gram;
  fill_orthogonal(weights.reshape(70, 33), 2, random);
  simd::kernels().multiply_transposed(weights.view(), weights.view(), gram.reshape(33, 33));
  Floats expected(33 * 33);
  for (std::size_t i = 0; i < 33; ++i) expected[i * 34] = 4;
  check_close(gram.view().flat(), expected);
}

Plan plan_with_layers(const std::string& layers) {
  return make_plan(config_with({"network.layers={" + layers + "}"}));
}

TEST_CASE("hidden makes separate towers, and acting runs only the policy's") {
  const Plan plan = make_plan(config_with({"network.hidden=[64, 32]"}));
  const Graph acting = plan.architecture.graph().cut(plan.architecture.request().acting);
  CHECK(acting.layers.size() == 3);
  CHECK(acting.parameter_count() == 5 * 64 + 65 * 32 + 33 * 2);
  CHECK(plan.architecture.layout().count() == acting.parameter_count() + 5 * 64 + 65 * 32 + 33);
}

TEST_CASE("layers come in any order; one that nothing needs is left out, with a notice") {
  const Plan plan = plan_with_layers(
      "value.input='trunk', spare={input='trunk',size=9}, policy.input='trunk', "
      "trunk={input='observation',size=8}");
  CHECK(plan.architecture.layout().count() == 5 * 8 + 9 * 2 + 9);
  CHECK(plan.config.notices == Names{"no output needs layer 'spare', so it is left out"});
}

TEST_CASE("a graph that cannot work is refused by layer") {
  const std::string value = ", value.input='observation'";
  check_error([&] { plan_with_layers("policy.input='observation'"); }, "no layer named 'value'");
  check_error([&] { plan_with_layers("policy.input='obsrevation'" + value); },
              "did you mean 'observation'?");
  check_error(
      [&] {
        plan_with_layers("policy.input='a', a={input='b',size=1}, b={input='a',size=1}" + value);
      },
      "a reads b reads a");
  check_error([&] { plan_with_layers("policy.input='a', a.input='observation'" + value); },
              "layer 'a' needs a size");
  check_error([&] { plan_with_layers("policy={input='observation',size=3}" + value); },
              "has size 3, but the algorithm needs 2");
}

}  // namespace
}  // namespace rltrain::testing
