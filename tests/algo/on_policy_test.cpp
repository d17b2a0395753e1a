#include <algorithm>
#include <cmath>
#include <numeric>

#include "algo/actor_network.hpp"
#include "env/runner.hpp"
#include "rl/policy.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// Forwards every call to another `Sync`, and records the gradients that are applied.
class RecordingSync final : public Sync {
 public:
  explicit RecordingSync(Sync& inner) : inner_(inner) {}

  void refresh() override { inner_.refresh(); }
  ParameterView parameters() const override { return inner_.parameters(); }
  const FlatBuffer& parameter_buffer() const override { return inner_.parameter_buffer(); }
  ParameterView targets() const override { return inner_.targets(); }
  std::int64_t latest_update() const override { return inner_.latest_update(); }
  void polyak_update(std::size_t group, double tau) override { inner_.polyak_update(group, tau); }
  void copy_parameters(std::span<const ParameterCopy> copies) override {
    inner_.copy_parameters(copies);
  }
  const Normalizers& normalizers() const override { return inner_.normalizers(); }
  Progress progress() const override { return inner_.progress(); }
  bool preempts(double fraction) override { return inner_.preempts(fraction); }
  void end_rollout() override { inner_.end_rollout(); }
  void sum(std::span<double> values) override { inner_.sum(values); }
  void merge(std::span<double> increment) override { inner_.merge(increment); }
  Advance advance(std::int64_t steps, bool wants_sync_point) override {
    return inner_.advance(steps, wants_sync_point);
  }
  std::int64_t step() const override { return inner_.step(); }

  double apply(std::size_t group, const FlatBuffer& gradient, std::size_t count) override {
    samples.push_back(count);
    total.resize(gradient.host.size());
    for (std::size_t i = 0; i < total.size(); ++i)
      total[i] += static_cast<float>(count) * gradient.host[i];
    return inner_.apply(group, gradient, count);
  }

  std::vector<std::size_t> samples;  // The sample count of each update.
  Floats total;                      // The gradient summed over all those samples.

 private:
  Sync& inner_;
};

/// The roles of `count` environments. A teacher, if there is one, acts in the second half.
EnvRoles roles_for(const Plan& plan, std::size_t count) {
  return plan.config.algorithm->env_roles(count / plan.config.algorithm->env_roles(1).count());
}

/// For each environment, its seed and the number of steps to collect.
using RolloutSpec = std::vector<std::pair<std::uint64_t, std::size_t>>;

Rollout collect(const Plan& plan, const ParameterView& parameters, const RolloutSpec& spec,
                float log_ratio = 0) {
  Heartbeat heartbeat;
  Runner runner(plan.config.env->create({spec.size()}), "test", spec.size(), heartbeat);
  const auto actor =
      plan.config.algorithm->make_actor({plan.policy().architecture, plan.policy().spaces,
                                         roles_for(plan, spec.size()), Mode::sample});
  for (std::size_t i = 0; i < spec.size(); ++i) runner.reset(i, Seed(spec[i].first));
  while (std::ranges::count(runner.active(), 1) > 0) {
    const Rollout::Step& rows = runner.rows();
    actor->act(parameters, {rows.observations,
                            runner.active(),
                            rows.starts,
                            runner.randoms(),
                            rows.seeds,
                            {},
                            rows.actions,
                            rows.log_probabilities});
    for (float& log : rows.log_probabilities) log -= log_ratio;
    runner.choose_all({});
    runner.step();
    for (std::size_t i = 0; i < spec.size(); ++i)
      runner.active()[i] = runner.rollout(0).lengths[i] < spec[i].second ? 1 : 0;
  }
  return runner.rollout(0);
}

struct LearnResult {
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
LearnResult learn(const Names& assignments, const std::vector<RolloutSpec>& workers,
                  const Floats& log_ratios = Floats(8)) {
  const Plan plan = plan_for(assignments, workers.size());
  SyncFixture fixture(plan);
  LearnResult result;
  result.samples.resize(workers.size());
  result.totals.resize(workers.size());
  result.metrics.resize(workers.size());
  fixture.run([&](std::size_t worker, Sync& sync) {
    RecordingSync recording(sync);
    Recorder recorder;
    PhaseClock clock;
    Summarizer summarizer(0, plan.policy().architecture.layout(), clock);
    plan.config.algorithm
        ->make_learner({plan.policy().architecture, plan.policy().spaces, recording, recorder,
                        summarizer, Seed(worker), roles_for(plan, workers[worker].size())})
        ->learn(collect(plan, sync.parameters(), workers[worker], log_ratios[worker]),
                Preprocessor({}));
    result.samples[worker] = recording.samples;
    result.totals[worker] = recording.total;
    result.metrics[worker] = recorder.means(recorder.totals());
  });
  result.parameters = fixture.model.parameters.host;
  return result;
}

TEST_CASE("actor_critic: the gradient matches finite differences of the paper's loss") {
  for (const std::string env : {"env.id=CartPole-v1", "env.id=Pendulum-v1"}) {
    const Names assignments{env, "algorithm.gamma=0.5", "env.options.max_episode_steps=50"};
    const Plan plan = plan_for(assignments, 1);
    Floats parameters = plan.policy().architecture.initial_parameters(plan.seed());
    constexpr std::size_t steps = 4;
    const Rollout rollout = collect(plan, {parameters}, {{3, steps}});
    const auto network = plan.policy().architecture.make_network({"policy", "value"});
    Policy policy(plan.policy().spaces);
    std::uint64_t version = 0;
    const auto value_at = [&](std::size_t t) {
      const auto observation = rollout.observation(t, 0);
      const auto outputs =
          network->forward({parameters, ++version}, {{observation.data(), 1, observation.size()}});
      const Parameter* log_std = plan.policy().architecture.layout().find("log_std");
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
               0.5 * error * error - 0.1 * policy.total_entropy();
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

TEST_CASE("imitation: teacher forcing, student forcing and RL losses add up by their weights") {
  for (const std::string kind : {"algorithm.kind=actor_critic",
                                 "algorithm={kind='ppo', epochs=1, normalize_advantages=false}"}) {
    const Names assignments =
        navigating({kind, "algorithm.rl_weight=0.7", "algorithm.teacher_weight=0.2",
                    "algorithm.student_weight=0.4"});
    const Plan plan = plan_for(assignments, 1);
    Floats parameters = plan.policy().architecture.initial_parameters(plan.seed());
    const RolloutSpec spec{{3, 9}, {4, 7}};
    const Rollout rollout = collect(plan, {parameters}, spec);
    const auto network = plan.policy().architecture.make_network({"policy", "value"});
    Policy policy(plan.policy().spaces);
    std::uint64_t version = 0;
    std::vector<double> advantages;
    const auto loss = [&] {
      double sum = 0;
      for (std::size_t env_index = 0; env_index < 2; ++env_index) {
        Floats state(2);
        for (std::size_t t = 0; t < spec[env_index].second; ++t) {
          const auto row = rollout.observation(t, env_index);
          const ConstMatrix observation{row.data(), 1, row.size()};
          const std::uint8_t starts = rollout.at(column::starts, t, env_index);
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
                        0.5 * error * error - 0.1 * policy.total_entropy());
        }
      }
      return sum;
    };
    loss();
    const LearnResult result = learn(assignments, {spec});
    CHECK(result.samples[0] == std::vector<std::size_t>{16});
    check_close(result.totals[0], finite_differences(parameters, loss, 5e-3F), 5e-3);
  }
}

TEST_CASE("actor network: environmental dropout masks the same channels for a whole episode") {
  const Plan plan = make_plan(
      config_with({"network.layers={a={kind='dropout',input='observation.a',rate=0.5,environmental="
                   "true,spare=2}, "
                   "b={kind='dropout',input='observation.b',rate=0.5,environmental=true,spare=2}, "
                   "c={kind='dropout',input='observation.b',rate=0.5}, "
                   "all={kind='concat',input=['a','b','c']}, "
                   "policy.input='all', value.input='all'}"}),
      Spaces{{{"observation.a", {2, 40}}, {"observation.b", {1, 40}}}, {{.choices = 2}}});
  ActorNetwork network({plan.policy().architecture, plan.policy().spaces, 1, Mode::sample, true},
                       {"all"});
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

TEST_CASE("on-policy: workers with unequal rollouts equal one worker on the joined data") {
  for (const Names& algorithm :
       {Names{"algorithm.kind=actor_critic", "algorithm.normalize_advantages=true"},
        Names{"algorithm.kind=ppo", "algorithm.minibatch=99", "algorithm.epochs=4"},
        Names{"algorithm.kind=ppo", "algorithm.minibatch=99", "algorithm.sequence=4",
              "network.memory=lstm"},
        Names{"algorithm.kind=ppo", "algorithm.minibatch=99", "env.id=Pendulum-v1",
              "optimizer.groups.critic.lr=0.02"}}) {
    Names assignments{"optimizer.kind=sgd", "optimizer.lr=0.1"};
    assignments.insert(assignments.end(), algorithm.begin(), algorithm.end());
    const LearnResult joined = learn(assignments, {{{1, 7}, {2, 1}, {3, 20}}});
    check_close(learn(assignments, {{{1, 7}}, {{2, 1}}, {{3, 20}}}).parameters, joined.parameters);
    CHECK(learn(assignments, {{{1, 7}}}).parameters != joined.parameters);
  }
}

TEST_CASE("ppo: workers agree on the minibatch count, and use each sample once an epoch") {
  const std::vector<RolloutSpec> workers{{{1, 2}}, {{2, 31}}, {{3, 10}}};
  const LearnResult split =
      learn({"algorithm.kind=ppo", "optimizer.lr=0", "algorithm.epochs=2", "algorithm.minibatch=3"},
            workers);
  const LearnResult whole = learn(
      {"algorithm.kind=ppo", "optimizer.lr=0", "algorithm.epochs=2", "algorithm.minibatch=99"},
      workers);
  for (std::size_t i = 0; i < workers.size(); ++i) {
    CHECK(split.samples[i].size() == 2 * 5);
    CHECK(std::reduce(split.samples[i].begin(), split.samples[i].end()) ==
          2 * workers[i][0].second);
    check_close(split.totals[i], whole.totals[i], 1e-4);
  }
}

TEST_CASE("ppo: minibatches are split evenly, and a rollout of one sample stays finite") {
  CHECK(learn({"algorithm.kind=ppo", "algorithm.epochs=1"}, {{{1, 65}}}).samples[0] ==
        std::vector<std::size_t>{32, 33});
  CHECK(std::ranges::all_of(learn({"algorithm.kind=ppo"}, {{{1, 1}}}).parameters,
                            [](float x) { return std::isfinite(x); }));
}

TEST_CASE("ppo: all workers stop together on the pooled KL") {
  const Floats log_ratios{0.13817F, 0.30040F};  // KL 0.01 and 0.05.
  const auto updates_under = [&](const std::string& limit) {
    const LearnResult result = learn({"algorithm.kind=ppo", "optimizer.lr=0", "algorithm.epochs=3",
                                      "algorithm.target_kl=" + limit},
                                     {{{1, 8}}, {{2, 8}}}, log_ratios);
    CHECK(result.metrics[0].at("approx_kl").number() == doctest::Approx(0.01).epsilon(1e-4));
    CHECK(result.metrics[1].at("approx_kl").number() == doctest::Approx(0.05).epsilon(1e-4));
    return std::pair(result.samples[0].size(), result.samples[1].size());
  };
  CHECK(updates_under("0.02") == std::pair<std::size_t, std::size_t>(0, 0));
  CHECK(updates_under("0.04") == std::pair<std::size_t, std::size_t>(3, 3));
}

TEST_CASE("on-policy: a parameter group follows its own optimizer settings") {
  const Names assignments{"optimizer.groups.critic.lr=0"};
  const Plan plan = plan_for(assignments, 1);
  const Floats start = plan.policy().architecture.initial_parameters(plan.seed());
  const Floats end = learn(assignments, {{{1, 5}}}).parameters;
  for (const Parameter& parameter : plan.policy().architecture.layout().parameters()) {
    CHECK(std::ranges::equal(parameter.range.of(start), parameter.range.of(end)) ==
          parameter.name.starts_with("value"));
  }
  check_error([] { plan_for({"optimizer.groups.critics.lr=0"}, 1); }, "did you mean 'critic'?");
}

}  // namespace
}  // namespace rltrain::testing
