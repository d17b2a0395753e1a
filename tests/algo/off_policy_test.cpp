// Each algorithm's gradient against finite differences of its paper's losses, written out
// literally.
#include "algo/off_policy/off_policy.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "rl/squashed_gaussian.hpp"
#include "support/c51.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// Runs one update on a replay of one last step, with targets that differ from the parameters.
/// It stands in for `Sync` to capture the gradient.
class UpdateFixture final : public Sync {
 public:
  UpdateFixture(Names assignments, const ActionPart& part, Floats taken)
      : action(std::move(taken)), plan(plan_for(std::move(assignments), part)) {
    Random random;
    for (Floats* buffer : {&online, &target}) {
      buffer->resize(plan.policy().architecture.layout().size());
      for (const Parameter& parameter : plan.policy().architecture.layout().parameters())
        std::ranges::copy(normal_floats(parameter.range.size, random, 0.5),
                          parameter.range.of(*buffer).begin());
    }
    gradient.resize(online.size());
  }

  void learn() {
    Rollout rollout(plan.policy().spaces, 1);
    const Rollout::Step step = rollout.append();
    std::ranges::copy(observation, step.observations.data);
    std::ranges::copy(action, step.actions.data);
    step.rewards[0] = reward;
    step.dones[0] = done;
    rollout.keep_final_observation(0, next);
    rollout.lengths = {1};
    Recorder recorder;
    PhaseClock clock;
    Summarizer summarizer(0, plan.policy().architecture.layout(), clock);
    const auto replay = plan.config.algorithm->make_replay({plan.policy().spaces, 1});
    plan.config.algorithm
        ->make_learner({plan.policy().architecture, plan.policy().spaces, *this, recorder,
                        summarizer, Seed(5), 1, replay.get()})
        ->learn(rollout, Preprocessor({}));
  }

  /// The learner's random stream, as it is after sampling the batch.
  static Random noise() {
    Random random(Seed(5));
    for (std::size_t index = 1; index != 0; index = random.below(2)) random.below(1);
    return random;
  }

  Floats output(const char* head, const Floats& weights, const Floats& input,
                const Floats& input_action = {}) const {
    const auto network = plan.policy().architecture.make_network({head});
    const ConstMatrix result = network->forward(
        {weights},
        {{input.data(), 1, input.size()}, {input_action.data(), 1, input_action.size()}})[0];
    return {result.data, result.data + result.size()};
  }

  void check_group(std::size_t group, const std::function<double()>& loss) {
    const Range range = plan.policy().architecture.layout().groups()[group].range;
    const Floats expected = finite_differences(range.of(online), loss, 4e-3F);
    CHECK(std::ranges::any_of(expected, [](float grad) { return std::abs(grad) > 0.05; }));
    check_close(range.of(gradient), expected, 2e-3);
  }

  ParameterView parameters() const override { return {online}; }
  ParameterView targets() const override { return {target}; }
  double apply(std::size_t group, const FlatBuffer& all, std::size_t) override {
    const Range range = plan.policy().architecture.layout().groups()[group].range;
    std::ranges::copy(range.of(all.host), range.of(gradient).begin());
    return 0;
  }
  std::int64_t latest_update() const override { return update_number; }
  void polyak_update(std::size_t group, double) override { polyak_updated.push_back(group); }

  void copy_parameters(std::span<const ParameterCopy>) override {}
  const FlatBuffer& parameter_buffer() const override { return no_buffer_; }
  void refresh() override {}
  const Normalizers& normalizers() const override { return normalizers_; }
  Progress progress() const override { return {}; }
  bool preempts(double) override { return false; }
  void end_rollout() override {}
  void sum(std::span<double>) override {}
  void merge(std::span<double>) override {}
  Advance advance(std::int64_t, bool) override { return {}; }
  std::int64_t step() const override { return 0; }

  static constexpr double reward = 2.7, gamma = 0.9;
  /// The last three elements are an action mask, if the action is discrete.
  Floats observation{0.3F, -1, 1, 1, 1}, next{-0.8F, 0.4F, 1, 1, 1};
  DoneType done = DoneType::truncated;
  Floats action;
  Plan plan;
  Floats online, target, gradient;
  std::int64_t update_number = 2;
  std::vector<std::size_t> polyak_updated;

 private:
  static Plan plan_for(Names assignments, const ActionPart& part) {
    assignments.insert(assignments.end(), {"algorithm={batch=1, warmup=0, replay=9, gamma=0.9}",
                                           "network={hidden=[5], activation='tanh'}"});
    return make_plan(
        config_with(assignments),
        Spaces{{{"observation", {part.is_discrete() ? 2U : 5U}}}, {part}, part.is_discrete()});
  }

  Normalizers normalizers_;
  FlatBuffer no_buffer_;
};

double squared(double x) { return x * x; }

TEST_CASE(
    "dqn: the gradient is the Huber loss's, for plain, double and dueling Q under each mask") {
  for (const Names& keys :
       {Names{"algorithm={double_q=false, huber=0.1}"}, Names{"algorithm.huber=99"},
        Names{"algorithm={dueling=true, huber=99}"}}) {
    for (std::size_t forbidden = 0; forbidden < 3; ++forbidden) {
      UpdateFixture fixture({"algorithm.kind=dqn", keys[0]}, {.choices = 3}, {1});
      const Value& options = fixture.plan.config.resolved.at("algorithm");
      fixture.next[2 + forbidden] = 0;
      fixture.learn();
      const auto values = [&](const Floats& weights, const Floats& input) {
        if (!options.at("dueling").boolean()) return fixture.output("q", weights, input);
        Floats q = fixture.output("advantage", weights, input);
        const float shift = fixture.output("value", weights, input)[0] - (q[0] + q[1] + q[2]) / 3;
        for (float& each : q) each += shift;
        return q;
      };
      Floats preferences =
          values(options.at("double_q").boolean() ? fixture.online : fixture.target, fixture.next);
      preferences[forbidden] = -INFINITY;
      const auto best =
          static_cast<std::size_t>(std::ranges::max_element(preferences) - preferences.begin());
      const double td_target =
          UpdateFixture::reward + UpdateFixture::gamma * values(fixture.target, fixture.next)[best];
      const double delta = options.at("huber").number();
      fixture.check_group(0, [&] {
        const double error = std::abs(values(fixture.online, fixture.observation)[1] - td_target);
        return error < delta ? error * error / 2 : delta * (error - delta / 2);
      });
    }
  }
}

TEST_CASE("dqn: with bins, the gradient is C51's, at a truncation and at a termination") {
  constexpr std::size_t bins = 6;
  for (const bool dueling : {false, true}) {
    for (const DoneType done : {DoneType::truncated, DoneType::terminated}) {
      UpdateFixture fixture({fmt::format("algorithm={{kind='dqn', bins=6, dueling={}}}", dueling)},
                            {.choices = 3}, {1});
      fixture.done = done;
      fixture.next[2] = 0;
      fixture.learn();
      const auto critic = [&](const Floats& weights, const Floats& input, std::size_t action) {
        const Floats all = fixture.output(dueling ? "advantage" : "q", weights, input);
        Floats logits(&all[action * bins], &all[action * bins] + bins);
        for (std::size_t i = 0; dueling && i < bins; ++i) {
          logits[i] += fixture.output("value", weights, input)[i] -
                       (all[i] + all[bins + i] + all[2 * bins + i]) / 3;
        }
        return C51(logits);
      };
      const auto next_value = [&](std::size_t action) {
        return critic(fixture.online, fixture.next, action).mean();
      };
      const std::vector<double> target =
          critic(fixture.target, fixture.next, next_value(1) >= next_value(2) ? 1 : 2)
              .projected(UpdateFixture::reward,
                         done == DoneType::terminated ? 0 : UpdateFixture::gamma);
      fixture.check_group(
          0, [&] { return critic(fixture.online, fixture.observation, 1).cross_entropy(target); });
    }
  }
}

const ActionPart uneven_reals{.low = {0, -2}, .high = {4, 2}};

double value_of(const Floats& output) {
  return output.size() == 1 ? output[0] : C51(output).mean();
}

/// Checks the critics' gradient. The action {3, -1} is {0.5, -0.5} when scaled from `uneven_reals`.
void check_critics(UpdateFixture& fixture, const Floats& next_action, double bonus) {
  const Floats lowest = std::ranges::min(
      fixture.output("q1", fixture.target, fixture.next, next_action),
      fixture.output("q2", fixture.target, fixture.next, next_action), {}, value_of);
  const double reward = UpdateFixture::reward + UpdateFixture::gamma * bonus;
  const auto loss = [&](const char* head) {
    const Floats output = fixture.output(head, fixture.online, fixture.observation, {0.5, -0.5});
    if (output.size() == 1) return squared(output[0] - reward - UpdateFixture::gamma * lowest[0]);
    return C51(output).cross_entropy(C51(lowest).projected(reward, UpdateFixture::gamma));
  };
  fixture.check_group(0, [&] { return loss("q1") + loss("q2"); });
}

/// Runs the test case twice: with scalar critics, and with categorical critics.
Names with_each_critic(Names assignments) {
  SUBCASE("scalar") {}
  SUBCASE("categorical") { assignments.emplace_back("algorithm.bins=9"); }
  return assignments;
}

TEST_CASE("sac: the gradients are those of the critic, actor and temperature losses") {
  UpdateFixture fixture(with_each_critic({"algorithm.kind=sac"}), uneven_reals, {3, -1});
  fixture.learn();
  const auto sample = [&](const Floats& input, const Floats& noise) {
    const Floats means = fixture.output("policy", fixture.online, input),
                 logs = fixture.output("log_std", fixture.online, input);
    std::pair<Floats, double> result;
    for (std::size_t i = 0; i < 2; ++i) {
      const double action = std::tanh(means[i] + std::exp(logs[i]) * noise[i]);
      result.first.push_back(static_cast<float>(action));
      result.second -= squared(noise[i]) / 2 + logs[i] + std::log(2 * std::numbers::pi) / 2 +
                       std::log(1 - action * action);
    }
    return result;
  };
  Random random = UpdateFixture::noise();
  const Floats first = normal_floats(2, random), second = normal_floats(2, random);
  const float& log_temperature = fixture.plan.policy()
                                     .architecture.layout()
                                     .find("log_temperature")
                                     ->range.of(fixture.online)[0];

  const auto [next_action, next_log] = sample(fixture.next, first);
  check_critics(fixture, next_action, -std::exp(log_temperature) * next_log);
  fixture.check_group(1, [&] {
    const auto [action, log] = sample(fixture.observation, second);
    return std::exp(log_temperature) * log -
           std::min(value_of(fixture.output("q1", fixture.online, fixture.observation, action)),
                    value_of(fixture.output("q2", fixture.online, fixture.observation, action)));
  });
  fixture.check_group(
      2, [&] { return -log_temperature * (sample(fixture.observation, second).second - 2); });
  CHECK(fixture.polyak_updated == std::vector<std::size_t>{0});
}

TEST_CASE("sac: under a delay the actor waits, and target_std gives a Gaussian's entropy") {
  const auto temperature_grad = [](const std::string& target, std::int64_t update_number) {
    UpdateFixture fixture({"algorithm={kind='sac', delay=2}", target}, uneven_reals, {3, -1});
    fixture.update_number = update_number;
    fixture.learn();
    const auto& groups = fixture.plan.policy().architecture.layout().groups();
    CHECK(std::ranges::any_of(groups[1].range.of(fixture.gradient), std::identity()) ==
          (update_number % 2 == 0));
    CHECK(fixture.polyak_updated == std::vector<std::size_t>{0});
    return groups[2].range.of(fixture.gradient)[0];
  };
  CHECK(temperature_grad("algorithm.target_std=0.15", 3) == 0);
  // Two dimensions of log(2 π e 0.15²) / 2.
  CHECK(temperature_grad("algorithm.target_std=0.15", 4) ==
        doctest::Approx(temperature_grad("algorithm.target_entropy=-0.956363", 4)));
}

TEST_CASE("td3: the gradients match its two losses, and actor and target updates are delayed") {
  UpdateFixture fixture(with_each_critic({"algorithm={kind='td3', target_noise=0.6}"}),
                        uneven_reals, {3, -1});
  const auto act = [&](const Floats& weights, const Floats& input) {
    Floats action = fixture.output("policy", weights, input);
    for (float& each : action) each = std::tanh(each);
    return action;
  };
  fixture.update_number = 3;
  fixture.learn();
  CHECK(fixture.polyak_updated.empty());
  CHECK(std::ranges::count(
            fixture.plan.policy().architecture.layout().groups()[1].range.of(fixture.gradient),
            0) == fixture.plan.policy().architecture.layout().groups()[1].range.size);
  fixture.update_number = 4;
  fixture.learn();

  Random random = UpdateFixture::noise();
  Floats smoothed = act(fixture.target, fixture.next);
  for (float& each : smoothed)
    each = static_cast<float>(
        std::clamp(each + std::clamp(0.6 * random.normal(), -0.5, 0.5), -1.0, 1.0));
  check_critics(fixture, smoothed, 0);
  fixture.check_group(1, [&] {
    return -value_of(fixture.output("q1", fixture.online, fixture.observation,
                                    act(fixture.online, fixture.observation)));
  });
  CHECK(fixture.polyak_updated == std::vector<std::size_t>{0, 1});
}

TEST_CASE("squashed gaussian: the log-probability stays exact where tanh saturates") {
  const Floats means{0, 1, 10}, zeros(3);
  SquashedGaussian policy;
  policy.sample({means.data(), 3, 1}, {zeros.data(), 3, 1}, {zeros.data(), 3, 1});
  check_close(policy.log_probabilities(), Floats{-0.918939F, -0.051377F, 17.694767F}, 1e-6);
}

TEST_CASE("off-policy: unsupported actions and networks are refused with an alternative") {
  const auto refuses = [](const Names& assignments, const ActionPart& action,
                          const std::string& cause) {
    check_error(
        [&] { make_plan(config_with(assignments), Spaces{{{"observation", {1}}}, {action}}); },
        cause);
  };
  const auto with_inputs = [](const std::string& actor, const std::string& critic) {
    return Names{"algorithm.kind=td3", "network.layers={policy.input='" + actor + "', q1.input='" +
                                           critic + "', q2.input='action'}"};
  };
  refuses(with_inputs("action", "action"), uneven_reals, "'policy' chooses the action");
  refuses(with_inputs("observation", "policy"), uneven_reals, "'q1' must depend on 'action'");
  refuses({"algorithm.kind=td7", "network.memory=gru"}, uneven_reals, "env.frame_stack");
  refuses({"algorithm.kind=td3",
           "network.layers={policy.input='observation', q1.input='past', q2.input='past', "
           "past={kind='gru', input='action', size=2}}"},
          uneven_reals, "'past' has memory, so it cannot depend on 'action'");
  refuses({"algorithm.kind=dqn"}, uneven_reals, "use sac or td3");
  for (const std::string kind : {"algorithm.kind=sac", "algorithm.kind=td3"}) {
    refuses({kind}, {.choices = 2}, "use dqn");
    for (const float open : {INFINITY, std::numeric_limits<float>::max()}) {
      refuses({kind}, {.low = {0, 0}, .high = {1, open}}, "dimension 1 is not");
      refuses({kind}, {.low = {-open}, .high = {1}}, "dimension 0 is not");
    }
  }
}

TEST_CASE("td3: exploration noise has the configured deviation and correlation") {
  Config config =
      config_with({"algorithm={kind='td3', warmup=0, batch=1, noise=0.1, noise_correlation=0.8}",
                   "network.hidden=[]", "optimizer.lr=0", "run.steps=20000", "eval.episodes=0"});
  Floats actions;
  use_script(config, {.shortest = 5000,
                      .longest = 5000,
                      .constant_observation = true,
                      .action = {.low = {-5}, .high = {5}},
                      .on_step = [&](float action) { actions.push_back(action); }});
  run_in(TemporaryDirectory().path(), config);
  const auto dot = [&](std::size_t lag) {
    return simd::kernels().dot(std::span(actions).subspan(lag), actions.data());
  };
  CHECK(std::sqrt(dot(0) / 20000) == doctest::Approx(0.5).epsilon(0.03));
  CHECK(dot(1) / dot(0) == doctest::Approx(0.8).epsilon(0.02));
}

}  // namespace
}  // namespace rltrain::testing
