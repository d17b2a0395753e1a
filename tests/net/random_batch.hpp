#pragma once

#include <algorithm>
#include <cmath>

#include "support/training.hpp"

namespace rltrain::testing {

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
      if (parameter.name.ends_with("running_var")) {
        for (float& variance : parameter.range.of(parameters))
          variance = static_cast<float>(random.uniform(0.5, 2));
        continue;
      }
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
      for (float& link : layout.parts[4].of(columns)) link = static_cast<float>(random.below(2));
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
    return NetworkInputs{{observations.data(), rows, spaces.observation_width()},
                         {actions.data(), rows, 2},
                         seeds,
                         {steps, starts, {states.data(), steps[0].size, graph.state_width}}}
        .in_training(is_training);
  }

  struct Result {
    Floats outputs, states, parameter_gradient, action_gradient;
  };

  Result run(std::unique_ptr<Engine> engine) {
    const Placement placement{engine->device()};
    Network network(graph, spaces, std::move(engine));
    Result result;
    // The second pass runs on dirty buffers and a warm sentence cache.
    for (int pass = 0; pass < 2; ++pass) {
      result = {{}, Floats(rows * graph.state_width), {}, Floats(actions.size(), NAN)};
      for (const ConstMatrix& output : network.forward({parameters, version}, inputs()))
        result.outputs.insert(result.outputs.end(), output.data, output.data + output.size());
      network.write_states({result.states.data(), rows, graph.state_width});
      FlatBuffer gradient(parameters.size(), placement, Content::gradients);
      network.backward(gradients, {&gradient, {result.action_gradient.data(), rows, 2}});
      result.parameter_gradient = gradient.values();
    }
    return result;
  }

  const Graph& graph;
  Spaces spaces;
  std::size_t rows = 0;
  std::uint64_t version = 0;
  bool is_training = false;
  Floats parameters, observations, actions, states;
  std::vector<Range> steps;
  std::vector<std::uint8_t> starts;
  std::vector<std::uint64_t> seeds;
  std::vector<Floats> weights;
  std::vector<ConstMatrix> gradients;
};

}  // namespace rltrain::testing
