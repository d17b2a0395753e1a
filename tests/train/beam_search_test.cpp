#include "train/eval/beam_search.hpp"

#include <cmath>

#include "env/wrappers/wrappers.hpp"
#include "support/training.hpp"
#include "train/eval/evaluator.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("beam search: a full-width beam finds the most likely episode, which greedy can miss") {
  constexpr std::size_t length = 4, episodes = 1 << length;
  const Plan plan = make_plan(config_with(
      {"env.time_limit=4", "env.normalized_clip=1e9",
       "network.layers={a={input='observation',size=8,gain=20,activation='tanh'}, "
       "b={kind='gru',input='a',size=8}, policy={input='b',gain=1}, value.input='b'}"}));
  const Preprocessor preprocessor({});
  Heartbeat heartbeat;
  std::size_t misses = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Floats parameters = plan.policy().architecture.initial_parameters(Seed(seed));
    // Enumerates all episodes: environment i takes the bits of i as its actions.
    const auto env = plan.config.env->create({episodes});
    const auto network = plan.policy().architecture.make_network({"policy"});
    StepBuffers step(single_agent(plan.policy().spaces), episodes);
    MatrixBuffer states;
    states.reshape(episodes, plan.policy().architecture.graph().state_width);
    const std::vector<std::uint8_t> starts(episodes);
    std::vector<double> logs(episodes);
    for (std::size_t i = 0; i < episodes; ++i) env->reset(i, Seed(seed), step.view());
    for (std::size_t t = 0; t < length; ++t) {
      const ConstMatrix logits = network->forward(
          {parameters}, {step.observations.view(), {}, {}, {{}, starts, states.view()}})[0];
      for (std::size_t i = 0; i < episodes; ++i) {
        const std::size_t choice = i >> t & 1;
        step.actions.view().data[i] = static_cast<float>(choice);
        logs[i] -= std::log1p(std::exp(logits.row(i)[1 - choice] - logits.row(i)[choice]));
      }
      network->write_states(states.view());
      env->step(step.view());
    }
    const auto found_by = [&](std::size_t width) {
      const std::vector<std::size_t> choices =
          BeamSearch(plan, plan.config.env->create({width}), width, heartbeat)
              .search({parameters}, preprocessor, Seed(seed), Value())
              .front()
              .actions;
      REQUIRE(choices.size() == length);
      std::size_t episode = 0;
      for (std::size_t t = 0; t < length; ++t) episode |= choices[t] << t;
      return logs[episode];
    };
    CHECK(found_by(episodes) == doctest::Approx(std::ranges::max(logs)).epsilon(1e-6));
    misses += found_by(1) < std::ranges::max(logs) - 1e-3 ? 1 : 0;
  }
  CHECK(misses > 0);
}

TEST_CASE("beam search: continuous actions and algorithms without probabilities are refused") {
  check_error([] { make_plan(config_with({"eval.mode=beam", "env.id=Pendulum-v1"})); },
              "beam search cannot be used with real or composite actions");
  check_error([] { make_plan(config_with({"eval.mode=beam", "algorithm.kind=dqn"})); },
              "beam search cannot be used with a value-based algorithm");
}

}  // namespace
}  // namespace rltrain::testing
