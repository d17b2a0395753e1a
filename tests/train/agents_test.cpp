// Each agent's own steps, in the environments of agent_envs.py, which describes their numbers.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rl/advantages.hpp"
#include "rl/samples.hpp"
#include "support/support.hpp"
#include "support/training.hpp"
#include "train/collect/collector.hpp"

namespace rltrain::testing {
namespace {

class Collection {
 public:
  Collection(const std::string& name, Names assignments)
      : plan_(make_plan(config_for(name, std::move(assignments)))),
        fixture_(plan_),
        collector_(plan_, 0, {0, heartbeat_, clock_}, recorder_) {}

  /// For each agent, its steps in the next round: "observation +reward > next observation". A star
  /// marks its first, and a termination has no next observation.
  Names next_round() {
    collect_round(collector_, fixture_.sync(0), Preprocessor({}));
    const Rollout& rollout = collector_.rollout(0);
    const std::size_t width = plan_.policy().spaces.observation_width();
    Names agents;
    for (std::size_t agent = 0; agent < rollout.num_envs(); ++agent) {
      Names steps;
      for (std::size_t t = 0; t < rollout.lengths[agent]; ++t) {
        const Transition step = rollout.transition(t, agent);
        CHECK(step.observation.size() == width);
        const std::string next = fmt::format("{}", fmt::join(step.next_observation, " "));
        steps.push_back(fmt::format("{}{} +{} > {}", step.starts ? "*" : "",
                                    fmt::join(step.observation, " "), step.reward,
                                    step.done == DoneType::terminated  ? "end"
                                    : step.done == DoneType::truncated ? next + " cut"
                                                                       : next));
      }
      agents.push_back(join(steps));
    }
    return agents;
  }

  /// The latest round's returns, agent after agent, if γ is 1/2 and an observation is its own
  /// value.
  std::vector<float> bootstrapped_returns() const {
    const Rollout& rollout = collector_.rollout(0);
    Samples samples;
    samples.gather(rollout, {0, rollout.num_envs()}, Preprocessor({}));
    const std::span<const float> values = samples.observations.view().flat();
    std::vector<float> returns(samples.size());
    estimate_advantages({.rewards = samples.rewards,
                         .values = values,
                         .dones = samples.dones,
                         .final_values = samples.final_observations.view().flat()},
                        {.gamma = 0.5, .lambda = 1}, returns);
    std::ranges::transform(returns, values, returns.begin(), std::plus());
    return returns;
  }

  double logged(const char* metric) {
    return recorder_.means(recorder_.totals()).at(metric).number();
  }

 private:
  static Config config_for(const std::string& name, Names assignments) {
    assignments.insert(assignments.begin(),
                       {"env.kind=pettingzoo", "env.python=" + test_python(), "eval.episodes=0",
                        "env.id=" + source_path("tests/app/support/agent_envs.py:") + name});
    return config_with(assignments);
  }

  Plan plan_;
  SyncFixture fixture_;
  Heartbeat heartbeat_;
  PhaseClock clock_;
  Recorder recorder_;
  Collector collector_;
};

TEST_CASE("agents: in parallel, one dies, one joins late and one never comes") {
  Collection relay("Relay", {"algorithm.rollout=4"});
  for (int episode = 0; episode < 2; ++episode) {
    CHECK(relay.next_round() == Names{"*10 +11 > 11, 11 +12 > end",
                                      "*20 +21 > 21, 21 +22 > 22, 22 +23 > 23, 23 +24 > 24 cut",
                                      "*32 +33 > 33, 33 +34 > 34 cut", ""});
    CHECK(relay.bootstrapped_returns() ==
          std::vector<float>{17, 12, 42.25, 42.5, 41, 36, 58.5, 51});
  }
  // The reward of 32 that greets `c` is in no step, but in its return.
  CHECK(relay.logged("episode_return") == doctest::Approx((23 + 90 + 99) / 3.0));
  CHECK(relay.logged("episode_length") == 4);
}

TEST_CASE("agents: in turns, a step has all rewards up to the agent's next turn, across rounds") {
  Collection rota("Rota", {"algorithm.rollout=3"});
  for (int episode = 0; episode < 2; ++episode) {
    CHECK(rota.next_round() == Names{"*10 +3 > 12", "", ""});
    CHECK(rota.bootstrapped_returns() == std::vector<float>{9});
    // `c` is cut on another's move, so its only step has no result.
    CHECK(rota.next_round() ==
          Names{"12 +12 > end", "*21 +14 > 24, 24 +16 > 25, 25 +32 > end", ""});
    CHECK(rota.bootstrapped_returns() == std::vector<float>{12, 30, 32, 32});
  }
  CHECK(rota.logged("episode_return") == doctest::Approx((15 + 63 + 62) / 3.0));
  CHECK(rota.logged("episode_length") == 6);
}

TEST_CASE("agents: a time limit truncates everyone, and drops the steps that have no result yet") {
  Collection rota("Rota", {"algorithm.rollout_episodes=1", "env.time_limit=3"});
  CHECK(rota.next_round() == Names{"*10 +3 > 12 cut", "", ""});
  CHECK(rota.logged("episode_return") == doctest::Approx((7 + 7 + 6) / 3.0));

  Collection rounds("Rounds", {"algorithm.rollout_episodes=1", "env.time_limit=4"});
  CHECK(rounds.next_round() == Names(3, "*1 +1 > 2 cut"));

  Collection relay("Relay", {"algorithm.rollout_episodes=1", "env.time_limit=2"});
  CHECK(relay.next_round() ==
        Names{"*10 +11 > 11, 11 +12 > end", "*20 +21 > 21, 21 +22 > 22 cut", "", ""});
}

TEST_CASE("agents: each repeats its action on its own turns, and is paid the sum") {
  Collection relay("Relay", {"algorithm.rollout_episodes=1", "env.action_repeat=2"});
  CHECK(relay.next_round() ==
        Names{"*10 +23 > end", "*20 +43 > 22, 22 +47 > 24 cut", "*32 +67 > 34 cut", ""});
  CHECK(relay.logged("episode_return") == doctest::Approx((23 + 90 + 99) / 3.0));

  Collection rota("Rota", {"algorithm.rollout_episodes=1", "env.action_repeat=2"});
  CHECK(rota.next_round() == Names{"*10 +15 > end", "*21 +30 > 25, 25 +32 > end", ""});
  CHECK(rota.logged("episode_return") == doctest::Approx((15 + 63 + 62) / 3.0));
}

TEST_CASE("agents: each stacks its own frames, and starts anew in each episode") {
  Collection rota("Rota", {"algorithm.rollout=6", "env.frame_stack=2"});
  for (int episode = 0; episode < 2; ++episode) {
    CHECK(rota.next_round() == Names{"*10 10 +3 > 10 12, 10 12 +12 > end",
                                     "*21 21 +14 > 21 24, 21 24 +16 > 24 25, 24 25 +32 > end", ""});
  }
}

TEST_CASE("agents: a central critic gets state(), or else the observations of those present") {
  const Names settings{"algorithm.rollout=4", "agents.central_critic=true"};
  CHECK(Collection("RelayWithState", settings).next_round()[2] ==
        "*32 2 -1 +33 > 33 3 -1, 33 3 -1 +34 > 34 4 -1 cut");
  CHECK(Collection("Relay", settings).next_round()[2] ==
        "*32 0 22 32 0 +33 > 33 0 23 33 0, 33 0 23 33 0 +34 > 34 0 24 34 0 cut");
  CHECK(Collection("Rota", settings).next_round()[1] == "*21 11 21 0 +14 > 24 0 24 34");
}

TEST_CASE("agents: a team in turns bootstraps from one last state, with all of them in it") {
  Collection rounds("Rounds", {"algorithm.rollout_episodes=1", "agents.central_critic=true"});
  CHECK(rounds.next_round() == Names(3, "*1 1 1 1 +1 > 2 2 2 2, 2 2 2 2 +1 > 3 3 3 3 cut"));
}

TEST_CASE("player: an agent's memory and random stream stand still between its turns") {
  for (const char* kind : {"algorithm.kind=ppo", "algorithm.kind=dqn"}) {
    const Plan plan = make_plan(config_with({"env.id=ConnectFour-v0", "network.memory=gru", kind}));
    const Floats parameters = plan.policy().architecture.initial_parameters(plan.seed());
    // The first player's moves in one game. In a second copy that runs one turn ahead, its actor is
    // also at work while the other player has the turn here.
    const auto moves_of = [&](std::size_t copies) {
      Heartbeat heartbeat;
      Runner runner(plan.config.env->create({copies}), "game", copies, heartbeat);
      Player player(plan, plan.policy(), Team{0}, runner, {Mode::sample});
      for (std::size_t copy = 0; copy < copies; ++copy) runner.reset(copy, Seed(copy));
      runner.active()[0] = 0;
      runner.step_at_random();
      runner.active()[0] = 1;
      std::vector<float> moves;
      while (moves.size() < 60) {
        player.act({parameters}, Preprocessor({}), {}, [](std::size_t) { return true; });
        for (std::size_t seat = 1; seat < runner.seat_count(); seat += 2) {
          if (runner.must_act(seat)) runner.choose_at_random(seat);
        }
        runner.step();
        const Rollout& rollout = runner.rollout(0);
        if (rollout.lengths[0] > 0)
          moves.insert(moves.end(),
                       {rollout.action(0, 0)[0], rollout.at(column::log_probabilities, 0, 0)});
        runner.restart();
      }
      return moves;
    };
    check_close(moves_of(2), moves_of(1), 1e-6);
  }
}

}  // namespace
}  // namespace rltrain::testing
