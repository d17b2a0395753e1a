#include <algorithm>
#include <cmath>
#include <numeric>

#include "algo/actor_network.hpp"
#include "rl/policy.hpp"
#include "support/training.hpp"
#include "train/loop/env_runner.hpp"

namespace rltrain::testing {
namespace {

/// Passes everything on, and keeps what is applied.
class Spy final : public Sync {
 public:
  explicit Spy(Sync& inner) : inner_(inner) {}

  void refresh() override { inner_.refresh(); }
  ParameterView parameters() const override { return inner_.parameters(); }
  ParameterView targets() const override { return inner_.targets(); }
  std::int64_t latest_update() const override { return inner_.latest_update(); }
  void polyak_update(std::size_t group, double share) override {
    inner_.polyak_update(group, share);
  }
  const Normalizers& normalizers() const override { return inner_.normalizers(); }
  Progress progress() const override { return inner_.progress(); }
  bool preempts(double share) override { return inner_.preempts(share); }
  void end_rollout() override { inner_.end_rollout(); }
  void sum(std::span<double> values) override { inner_.sum(values); }
  void merge(std::span<double> increment) override { inner_.merge(increment); }
  Advance advance(std::int64_t steps, bool meet) override { return inner_.advance(steps, meet); }
  std::int64_t step() const override { return inner_.step(); }

  double apply(std::size_t group, std::span<const float> gradient, std::size_t count) override {
    samples.push_back(count);
    total.resize(gradient.size());
    for (std::size_t i = 0; i < total.size(); ++i)
      total[i] += static_cast<float>(count) * gradient[i];
    return inner_.apply(group, gradient, count);
  }

  std::vector<std::size_t> samples;  // Of each update.
  Floats total;                      // The gradient summed over all those samples.

 private:
  Sync& inner_;
};

/// Who acts in so many environments: with a teacher, it takes the second half.
EnvRoles roles_for(const Plan& plan, std::size_t count) {
  return plan.config.algorithm->env_roles(count / plan.config.algorithm->env_roles(1).count());
}

/// An environment's seed and its number of steps.
using Plays = std::vector<std::pair<std::uint64_t, std::size_t>>;

Rollout play(const Plan& plan, const ParameterView& parameters, const Plays& plays,
             float log_ratio = 0) {
  Heartbeat heartbeat;
  EnvRunner runner(plan.config.env->create({plays.size()}), "test", plays.size(), heartbeat);
  struct Shifted final : Actor {
    void act(const ParameterView& view, const ActionBatch& batch) override {
      inner->act(view, batch);
      for (float& log : batch.log_probabilities) log -= shift;
    }
    void persist(const Archive&) override {}
    std::unique_ptr<Actor> inner;
    float shift = 0;
  } actor;
  actor.inner = plan.config.algorithm->make_actor(
      {plan.architecture, plan.spaces, roles_for(plan, plays.size()), Mode::sample});
  actor.shift = log_ratio;
  for (std::size_t i = 0; i < plays.size(); ++i) runner.reset(i, Seed(plays[i].first));
  while (std::ranges::count(runner.active, 1) > 0) {
    runner.decide(actor, parameters, Preprocessor({}));
    runner.step();
    for (std::size_t i = 0; i < plays.size(); ++i)
      runner.active[i] = runner.rollout.lengths[i] < plays[i].second ? 1 : 0;
  }
  return runner.rollout;
}

struct Lesson {
  Floats parameters;
  std::vector<std::vector<std::size_t>> samples;
  std::vector<Floats> totals;
  std::vector<Value> metrics;
};

Plan plan_for(Names assignments, std::size_t workers) {
  if (join(assignments).find("network.layers") == std::string::npos)
    assignments.emplace_back("network.hidden=[7]");
  assignments.insert(assignments.begin(),
                     {"env.options.max_episode_steps=6", "algorithm.entropy=0.1",
                      "sync.workers=" + std::to_string(workers)});
  return make_plan(config_with(assignments));
}

/// One round in which each worker learns from its own environments.
Lesson learn(const Names& assignments, const std::vector<Plays>& workers,
             const Floats& log_ratios = Floats(8)) {
  const Plan plan = plan_for(assignments, workers.size());
  Team team(plan);
  Lesson lesson;
  lesson.samples.resize(workers.size());
  lesson.totals.resize(workers.size());
  lesson.metrics.resize(workers.size());
  team.run([&](std::size_t worker, Sync& sync) {
    Spy spy(sync);
    Recorder recorder;
    PhaseClock clock;
    Summarizer summarizer(0, plan.architecture.layout(), clock);
    plan.config.algorithm
        ->make_learner({plan.architecture, plan.spaces, spy, recorder, summarizer, Seed(worker),
                        roles_for(plan, workers[worker].size())})
        ->learn(play(plan, sync.parameters(), workers[worker], log_ratios[worker]),
                Preprocessor({}));
    lesson.samples[worker] = spy.samples;
    lesson.totals[worker] = spy.total;
    lesson.metrics[worker] = recorder.means(recorder.totals());
  });
  lesson.parameters = team.model.parameters;
  return lesson;
}

TEST_CASE("actor_critic descends the paper's loss, by finite differences") {
  for (const std::string env : {"env.id=CartPole-v1", "env.id=Pendulum-v1"}) {
    const Names assignments{env, "algorithm.gamma=0.5", "env.options.max_episode_steps=50"};
    const Plan plan = plan_for(assignments, 1);
    Floats parameters = plan.architecture.initial_parameters(plan.seed());
    constexpr std::size_t steps = 4;
    const Rollout rollout = play(plan, {parameters}, {{3, steps}});
    const auto network = plan.architecture.make_network({"policy", "value"});
    Policy policy(plan.spaces);
    std::uint64_t version = 0;
    const auto value_at = [&](std::size_t t) {
      const auto observation = rollout.observation(t, 0);
      const auto outputs =
          network->forward({parameters, ++version}, {{observation.data(), 1, observation.size()}});
      const Parameter* log_std = plan.architecture.layout().find("log_std");
      policy.assign(outputs[0], (log_std != nullptr ? log_std->range : Range{}).of(parameters));
      return double{outputs[1].data[0]};
    };
    // Returns and advantages are constants of the loss.
    std::vector<double> returns(steps + 1, value_at(steps)), advantages(steps);
    for (std::size_t t = steps; t-- > 0;) {
      returns[t] = rollout.reward(t, 0) + 0.5 * returns[t + 1];
      advantages[t] = returns[t] - value_at(t);
    }
    const auto loss = [&] {
      double sum = 0;
      for (std::size_t t = 0; t < steps; ++t) {
        const double error = value_at(t) - returns[t];
        sum += -advantages[t] * policy.log_probability(0, rollout.action(t, 0)) +
               0.5 * error * error - 0.1 * policy.entropy(0);
      }
      return sum;
    };
    check_close(learn(assignments, {{{3, steps}}}).totals[0],
                finite_differences(parameters, loss, 5e-3F), 5e-3);
  }
}

Names navigating(const Names& more) {
  Names assignments{
      "env={id='Navigation-v0', options={buildings=1, paths=9, channels=1, instruction_length=2}}",
      "eval.episodes=0", "algorithm.gamma=0",
      "network.layers={m={kind='gru',input='observation.last_move',size=2}, "
      "policy={kind='scores',input=['m','observation.candidates']}, value.input='m'}"};
  assignments.insert(assignments.end(), more.begin(), more.end());
  return assignments;
}

TEST_CASE("teacher forcing, student forcing and RL add up by their weights") {
  for (const std::string kind : {"algorithm.kind=actor_critic",
                                 "algorithm={kind='ppo', epochs=1, normalize_advantages=false}"}) {
    const Names assignments =
        navigating({kind, "algorithm.rl_weight=0.7", "algorithm.teacher_weight=0.2",
                    "algorithm.student_weight=0.4"});
    const Plan plan = plan_for(assignments, 1);
    Floats parameters = plan.architecture.initial_parameters(plan.seed());
    const Plays plays{{3, 9}, {4, 7}};
    const Rollout rollout = play(plan, {parameters}, plays);
    const auto network = plan.architecture.make_network({"policy", "value"});
    Policy policy(plan.spaces);
    std::uint64_t version = 0;
    std::vector<double> advantages;
    const auto loss = [&] {
      double sum = 0;
      for (std::size_t env_index = 0; env_index < 2; ++env_index) {
        Floats state(2);
        for (std::size_t t = 0; t < plays[env_index].second; ++t) {
          const auto row = rollout.observation(t, env_index);
          const ConstMatrix observation{row.data(), 1, row.size()};
          const std::uint8_t starts = rollout.starts(t, env_index) ? 1 : 0;
          const auto outputs =
              network->forward({parameters, ++version},
                               {observation, {}, {}, {{}, {&starts, 1}, {state.data(), 1, 2}}});
          network->write_states({state.data(), 1, 2});
          policy.assign(outputs[0], {}, observation);
          sum -= (env_index == 0 ? 0.4 : 0.2) * policy.log_probability(0, row.last(1));
          if (env_index == 1) {
            CHECK(rollout.action(t, env_index)[0] == row.back());
            continue;
          }
          const double error = outputs[1].data[0] - rollout.reward(t, 0);
          if (advantages.size() == t) advantages.push_back(-error);
          sum += 0.7 * (-advantages[t] * policy.log_probability(0, rollout.action(t, 0)) +
                        0.5 * error * error - 0.1 * policy.entropy(0));
        }
      }
      return sum;
    };
    loss();
    const Lesson lesson = learn(assignments, {plays});
    CHECK(lesson.samples[0] == std::vector<std::size_t>{16});
    check_close(lesson.totals[0], finite_differences(parameters, loss, 5e-3F), 5e-3);
  }
}

TEST_CASE("environmental dropout hides the same channels everywhere, for one episode") {
  const Plan plan = make_plan(
      config_with({"network.layers={a={kind='dropout',input='observation.a',rate=0.5,environmental="
                   "true,spare=2}, "
                   "b={kind='dropout',input='observation.b',rate=0.5,environmental=true,spare=2}, "
                   "c={kind='dropout',input='observation.b',rate=0.5}, "
                   "all={kind='concat',input=['a','b','c']}, "
                   "policy.input='all', value.input='all'}"}),
      Spaces{{{"observation.a", {2, 40}}, {"observation.b", {1, 40}}}, {{.choices = 2}}});
  ActorNetwork network({plan.architecture, plan.spaces, 1, Mode::sample, true}, {"all"});
  const Floats ones(120, 1);
  Random random;
  const auto rows_at = [&](std::uint8_t starts) {
    std::uint64_t seed = 0;
    const float* all =
        network
            .forward(
                {},
                {{ones.data(), 1, 120}, {}, {&starts, 1}, {&random, 1}, {&seed, 1}, {}, {}, {}})[0]
            .data;
    std::vector<Floats> rows;
    for (std::size_t i = 0; i < 4; ++i) rows.emplace_back(all + 40 * i, all + 40 * (i + 1));
    return rows;
  };
  const auto first = rows_at(1), second = rows_at(0), next = rows_at(1);
  CHECK((first[0] == first[1] && first[0] == first[2] && first[0] == second[2]));
  CHECK((first[3] != second[3] && first[0] != next[0]));
  CHECK(std::ranges::count(first[0], 0) + std::ranges::count(first[0], 2) == 38);
  CHECK((first[0][38] == 1 && first[0][39] == 1));
}

TEST_CASE("unequal workers equal one worker on the joined data") {
  for (const Names& algorithm :
       {Names{"algorithm.kind=actor_critic", "algorithm.normalize_advantages=true"},
        Names{"algorithm.kind=ppo", "algorithm.minibatch=99", "algorithm.epochs=4"},
        Names{"algorithm.kind=ppo", "algorithm.minibatch=99", "algorithm.sequence=4",
              "network.memory=lstm"},
        Names{"algorithm.kind=ppo", "algorithm.minibatch=99", "env.id=Pendulum-v1",
              "optimizer.groups.critic.lr=0.02"}}) {
    Names assignments{"optimizer.kind=sgd", "optimizer.lr=0.1"};
    assignments.insert(assignments.end(), algorithm.begin(), algorithm.end());
    const Lesson joined = learn(assignments, {{{1, 7}, {2, 1}, {3, 20}}});
    check_close(learn(assignments, {{{1, 7}}, {{2, 1}}, {{3, 20}}}).parameters, joined.parameters);
    CHECK(learn(assignments, {{{1, 7}}}).parameters != joined.parameters);
  }
}

TEST_CASE("PPO's workers agree on the minibatches, and use each sample once an epoch") {
  const std::vector<Plays> workers{{{1, 2}}, {{2, 31}}, {{3, 10}}};
  const Lesson split =
      learn({"algorithm.kind=ppo", "optimizer.lr=0", "algorithm.epochs=2", "algorithm.minibatch=3"},
            workers);
  const Lesson whole = learn(
      {"algorithm.kind=ppo", "optimizer.lr=0", "algorithm.epochs=2", "algorithm.minibatch=99"},
      workers);
  for (std::size_t i = 0; i < workers.size(); ++i) {
    CHECK(split.samples[i].size() == 2 * 5);
    CHECK(std::reduce(split.samples[i].begin(), split.samples[i].end()) ==
          2 * workers[i][0].second);
    check_close(split.totals[i], whole.totals[i], 1e-4);
  }
}

TEST_CASE("no minibatch is left with one sample, and a rollout of one is safe") {
  CHECK(learn({"algorithm.kind=ppo", "algorithm.epochs=1"}, {{{1, 65}}}).samples[0] ==
        std::vector<std::size_t>{32, 33});
  CHECK(std::ranges::all_of(learn({"algorithm.kind=ppo"}, {{{1, 1}}}).parameters,
                            [](float x) { return std::isfinite(x); }));
}

TEST_CASE("workers stop on the pooled KL together") {
  const Floats log_ratios{0.13817F, 0.30040F};  // KL 0.01 and 0.05.
  const auto updates_under = [&](const std::string& limit) {
    const Lesson lesson = learn({"algorithm.kind=ppo", "optimizer.lr=0", "algorithm.epochs=3",
                                 "algorithm.target_kl=" + limit},
                                {{{1, 8}}, {{2, 8}}}, log_ratios);
    CHECK(lesson.metrics[0].at("approx_kl").number() == doctest::Approx(0.01).epsilon(1e-4));
    CHECK(lesson.metrics[1].at("approx_kl").number() == doctest::Approx(0.05).epsilon(1e-4));
    return std::pair(lesson.samples[0].size(), lesson.samples[1].size());
  };
  CHECK(updates_under("0.02") == std::pair<std::size_t, std::size_t>(0, 0));
  CHECK(updates_under("0.04") == std::pair<std::size_t, std::size_t>(3, 3));
}

TEST_CASE("a group with its own optimizer moves on its own") {
  const Names assignments{"optimizer.groups.critic.lr=0"};
  const Plan plan = plan_for(assignments, 1);
  const Floats start = plan.architecture.initial_parameters(plan.seed());
  const Floats end = learn(assignments, {{{1, 5}}}).parameters;
  for (const Parameter& parameter : plan.architecture.layout().parameters()) {
    CHECK(std::ranges::equal(parameter.range.of(start), parameter.range.of(end)) ==
          parameter.name.starts_with("value"));
  }
  check_error([] { plan_for({"optimizer.groups.critics.lr=0"}, 1); }, "did you mean 'critic'?");
}

}  // namespace
}  // namespace rltrain::testing
