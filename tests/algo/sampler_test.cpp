#include "support/support.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

/// What an off-policy learner did with one batch.
struct Outcome {
  Floats change;  // Of the first group's parameters, which are the critics'.
  std::vector<float> td_errors;
  std::size_t written = 0;  // A bit for each environment that the sampler heard of.
};

/// Gives the first step of each of two environments.
class WeightedSampler final : public ReplaySampler {
 public:
  WeightedSampler(std::vector<float> weights, Outcome& outcome)
      : weights_(std::move(weights)), outcome_(outcome) {}

  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random&,
              ReplayBatch& batch) override {
    batch.indices = {{0, 0}, {1, 0}};
    batch.weights = weights_;
    buffer.gather(spec, batch);
  }
  void on_add(const ReplayBuffer& buffer, std::span<const ReplayIndex> written) override {
    for (const ReplayIndex& index : written)
      outcome_.written |= buffer.is_transition(index) ? 1U << index.env_index : 0;
  }
  void on_td_errors(const ReplayBatch&, std::span<const float> errors) override {
    outcome_.td_errors.assign(errors.begin(), errors.end());
  }

 private:
  std::vector<float> weights_;
  Outcome& outcome_;
};

/// One step of plain gradient descent from zero weights, on terminal rewards of 0.5 and -0.25.
Outcome learn_with(const std::string& kind, std::vector<float> weights) {
  const ActionPart action =
      kind == "dqn" ? ActionPart{.choices = 2} : ActionPart{.low = {-1}, .high = {1}};
  const Plan plan =
      make_plan(config_with({"algorithm={kind='" + kind + "', batch=2, warmup=0}",
                             "network.hidden=[]", "optimizer={kind='sgd', lr=1, clip_norm=0}"}),
                Spaces{{{"observation", {1}}}, {action}});
  SyncFixture fixture(plan);
  std::ranges::fill(fixture.model.parameters.host, 0.0F);

  Rollout rollout(plan.policy().spaces, 2);
  const Rollout::Step step = rollout.append();
  for (const std::size_t env_index : {0, 1}) {
    step.observations.data[env_index] = env_index == 0 ? 1 : 3;
    step.rewards[env_index] = env_index == 0 ? 0.5 : -0.25;
    step.dones[env_index] = DoneType::terminated;
  }
  rollout.lengths = {1, 1};

  Outcome outcome;
  const auto replay = plan.config.algorithm->make_replay({plan.policy().spaces, 2});
  replay->sampler = std::make_unique<WeightedSampler>(std::move(weights), outcome);
  Recorder recorder;
  PhaseClock clock;
  Summarizer summarizer(0, plan.policy().architecture.layout(), clock);
  plan.config.algorithm
      ->make_learner({plan.policy().architecture, plan.policy().spaces, fixture.sync(0), recorder,
                      summarizer, Seed(1), 2, replay.get()})
      ->learn(rollout, Preprocessor({}));
  const auto critics =
      plan.policy().architecture.layout().groups()[0].range.of(fixture.model.parameters.host);
  outcome.change.assign(critics.begin(), critics.end());
  return outcome;
}

TEST_CASE(
    "replay: a sampler weights each row's value loss, and is told of additions and TD errors") {
  for (const std::string kind : {"dqn", "sac", "td3"}) {
    INFO(kind);
    const Outcome first = learn_with(kind, {1, 0}), second = learn_with(kind, {0, 1});
    CHECK(first.td_errors == std::vector{0.5F, 0.25F});
    CHECK(first.written == 0b11);
    CHECK(first.change != second.change);

    const auto mixed = [&](float a, float b) {
      Floats sum;
      for (std::size_t i = 0; i < first.change.size(); ++i)
        sum.push_back(a * first.change[i] + b * second.change[i]);
      return sum;
    };
    check_close(learn_with(kind, {}).change, mixed(1, 1));
    check_close(learn_with(kind, {3, 0.5}).change, mixed(3, 0.5));
  }
}

}  // namespace
}  // namespace rltrain::testing
