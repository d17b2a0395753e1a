// Updates from given weights and given batches, here and in an oracle: Stable-Baselines3 for the
// algorithms that it has (sb3_update.py, which states each deliberate difference), and otherwise
// the papers' formulas under PyTorch's autograd (torch_update.py).
#include "base/text/json.hpp"
#include "rl/policy.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "support/support.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

constexpr std::size_t rows = 12;
const ActionPart three_choices{.choices = 3};
const ActionPart two_reals{.low = {0, -2}, .high = {4, 2}};

Value to_array(std::span<const float> values) { return Value::Array(values.begin(), values.end()); }

Floats to_floats(const Value& array) {
  Floats values;
  for (const Value& item : array.items()) values.push_back(static_cast<float>(item.number()));
  return values;
}

/// Each parameter in `buffer` by its name, in PyTorch's layout.
Value by_name(const Plan& plan, Floats buffer) {
  Value table = Value::table();
  if (buffer.empty()) return table;
  Tensors tensors;
  for (const Parameter& parameter : plan.policy().architecture.layout().parameters()) {
    persist_parameter(Archive::saving_to(tensors), parameter, buffer);
    Floats values(parameter.range.size);
    Archive::loading_from(tensors).tensor(parameter.name, std::span(values), parameter.shape);
    table.set(parameter.name, to_array(values));
  }
  return table;
}

/// Every batch is all transitions of the first environment, in order. It draws no random numbers.
class InOrderSampler final : public ReplaySampler {
 public:
  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random&,
              ReplayBatch& batch) override {
    batch.indices.clear();
    for (std::size_t position = 0; position < buffer.longest_ring(); ++position) {
      if (buffer.is_transition({0, position})) batch.indices.push_back({0, position});
    }
    buffer.gather(spec, batch);
  }
};

/// Describes each batch that the real sampler draws, and the noise that the learner draws next.
class RecordingSampler final : public SamplerWrapper {
 public:
  RecordingSampler(std::unique_ptr<ReplaySampler> inner, Value::Array& batches)
      : SamplerWrapper(std::move(inner)), batches_(batches) {}

  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
              ReplayBatch& batch) override {
    SamplerWrapper::sample(buffer, spec, random, batch);
    Value::Array steps;
    for (const ReplayIndex& index : batch.indices) {
      std::size_t step = 0;
      for (std::size_t position = 0; position < index.position; ++position)
        step += buffer.is_transition({0, position}) ? 1 : 0;
      steps.emplace_back(step);
    }
    // The step at which each row's sequence starts.
    Value::Array firsts = steps;
    for (const SequenceChunk& chunk : batch.chunks) {
      for (const Range& step : chunk.steps) {
        for (std::size_t i = 0; i < step.size; ++i)
          firsts[chunk.rows.offset + step.offset + i] = steps[chunk.rows.offset + i];
      }
    }
    Random noise = random;
    const std::size_t draws = batch.actions.view().size();
    batches_.push_back(
        Value::table({{"steps", steps},
                      {"firsts", firsts},
                      {"weights", to_array(batch.weights)},
                      {"noise", Value::Array{to_array(normal_floats(draws, noise)),
                                             to_array(normal_floats(draws, noise))}}}));
  }

 private:
  Value::Array& batches_;
};

float log_probability(const Plan& plan, const Floats& parameters, const Rollout::Step& step) {
  const auto network = plan.policy().architecture.make_network({"policy"});
  Policy policy(plan.policy().spaces);
  policy.assign(network->forward({parameters}, {step.observations})[0],
                log_std_range(plan.policy().architecture.layout()).of(parameters));
  return policy.log_probability(0, step.actions.row(0));
}

/// Random steps of one environment, with a termination. All cases but those for SB3's PPO get a
/// truncation too: it bootstraps those as it collects, which is no part of its update.
Rollout random_rollout(const Plan& plan, const Floats& parameters, bool is_for_sb3_ppo,
                       Random& random) {
  Rollout rollout(plan.policy().spaces, 1);
  const ActionPart& part = plan.policy().spaces.action[0];
  const auto draw_observation = [&] {
    return normal_floats(plan.policy().spaces.observation_width(), random);
  };
  std::ranges::copy(draw_observation(), rollout.latest_observations().data);
  for (std::size_t t = 0; t < rows; ++t) {
    const Rollout::Step step = rollout.append();
    step.starts[0] = t == 0 || rollout.done(t - 1, 0) != DoneType::none ? 1 : 0;
    for (std::size_t i = 0; i < part.width(); ++i) {
      step.actions.data[i] =
          static_cast<float>(part.is_discrete() ? static_cast<double>(random.below(part.choices))
                                                : random.uniform(part.low[i], part.high[i]));
    }
    // Near the policy's own, so that PPO clips only some of the ratios.
    if (is_for_sb3_ppo)
      step.log_probabilities[0] =
          log_probability(plan, parameters, step) + static_cast<float>(0.3 * random.normal());
    step.rewards[0] = 2 * random.normal();
    step.dones[0] = t == 3                      ? DoneType::terminated
                    : t == 7 && !is_for_sb3_ppo ? DoneType::truncated
                                                : DoneType::none;
    if (step.dones[0] != DoneType::none) rollout.keep_final_observation(0, draw_observation());
    std::ranges::copy(draw_observation(), step.next_observations.data);
  }
  rollout.lengths = {rows};
  return rollout;
}

Value describe_steps(const Rollout& rollout) {
  Value::Array steps;
  for (std::size_t t = 0; t < rows; ++t) {
    steps.push_back(Value::table({{"observation", to_array(rollout.observation(t, 0))},
                                  {"action", to_array(rollout.action(t, 0))},
                                  {"log_probability", rollout.at(column::log_probabilities, t, 0)},
                                  {"reward", rollout.reward(t, 0)},
                                  {"terminated", rollout.done(t, 0) == DoneType::terminated},
                                  {"truncated", rollout.done(t, 0) == DoneType::truncated},
                                  {"next_observation", to_array(rollout.next_observation(t, 0))}}));
  }
  return steps;
}

/// Lets random weights learn from one rollout. Returns what an oracle needs to do the same, and
/// under "after" the weights that resulted here.
Value learn_once(const std::string& algorithm, const ActionPart& action, const Names& more,
                 bool is_for_sb3) {
  Names assignments{"algorithm=" + algorithm, "algorithm.gamma=0.9",
                    "network={hidden=[6, 5], activation='tanh'}"};
  assignments.insert(assignments.end(), more.begin(), more.end());
  const Plan plan = make_plan(config_with(assignments), Spaces{{{"observation", {4}}}, {action}});
  Random random(Seed(0) / algorithm);
  SyncFixture fixture(plan);
  for (const Parameter& parameter : plan.policy().architecture.layout().parameters()) {
    for (Floats* buffer : {&fixture.model.parameters.host, &fixture.model.targets.host}) {
      if (buffer->empty()) continue;
      std::ranges::copy(normal_floats(parameter.range.size, random, 0.3),
                        parameter.range.of(*buffer).begin());
    }
  }

  const auto replay = plan.config.algorithm->make_replay(
      {plan.policy().spaces, 1, plan.policy().architecture.graph().state_width > 0});
  Value::Array batches;
  if (replay && is_for_sb3) replay->sampler = std::make_unique<InOrderSampler>();
  if (replay && !is_for_sb3)
    replay->sampler = std::make_unique<RecordingSampler>(std::move(replay->sampler), batches);
  const Rollout rollout =
      random_rollout(plan, fixture.model.parameters.host, is_for_sb3 && !replay, random);

  // The learner's first two draws of noise for a batch of actions.
  const Seed seed(7);
  Random noise(seed);
  const std::size_t draws = rows * action.width();
  Value result = Value::table({{"config", plan.config.resolved},
                               {"spaces", to_value(plan.policy().spaces)},
                               {"steps", describe_steps(rollout)},
                               {"noise", Value::Array{to_array(normal_floats(draws, noise)),
                                                      to_array(normal_floats(draws, noise))}},
                               {"parameters", by_name(plan, fixture.model.parameters.host)},
                               {"targets", by_name(plan, fixture.model.targets.host)}});

  Recorder recorder;
  PhaseClock clock;
  Summarizer summarizer(0, plan.policy().architecture.layout(), clock);
  plan.config.algorithm
      ->make_learner({plan.policy().architecture, plan.policy().spaces, fixture.sync(0), recorder,
                      summarizer, seed, 1, replay.get()})
      ->learn(rollout, Preprocessor({}));
  result.set("batches", batches);
  result.set("after", Value::table({{"parameters", by_name(plan, fixture.model.parameters.host)},
                                    {"targets", by_name(plan, fixture.model.targets.host)}}));
  return result;
}

/// Checks that the weights which `script` arrives at are those of the cases.
void check_against(const std::string& script, const Value::Array& cases, double tolerance) {
  const TemporaryDirectory directory;
  const Path answers = directory.path() / "results.json";
  run_program({test_python(), source_path("tests/algo/" + script),
               directory.write("cases.json", to_json(cases)), answers});
  const Value results = parse_json(read_file(answers));

  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Value& theirs = results.items().at(i);
    CHECK(theirs.at("parameters").members().size() == cases[i].at("parameters").members().size());
    for (const auto& [buffer, tensors] : theirs.members()) {
      for (const auto& [name, expected] : tensors.members()) {
        const std::string place = "case " + std::to_string(i) + ", " + buffer + ", " + name;
        INFO(place);
        const Value& ours = cases[i].at("after").at(buffer).at(name);
        CHECK(ours != cases[i].at(buffer).at(name));
        check_close(to_floats(ours), to_floats(expected), tolerance);
      }
    }
  }
}

Value update_once(const std::string& algorithm, const ActionPart& action, double clip_norm = 0) {
  // With an epsilon this large, Adam's first step shows the gradient's size as well as its sign.
  return learn_once(
      algorithm, action,
      {"optimizer={lr=0.1, epsilon=0.1}", "optimizer.clip_norm=" + std::to_string(clip_norm)},
      true);
}

TEST_CASE("algorithms: one update of PPO, DQN, SAC and TD3 equals Stable-Baselines3's") {
  const std::string ppo = "{kind='ppo', minibatch=99, entropy=0.1, lambda=0.8, ";
  const std::string replaying = "warmup=0, replay=99, tau=0.3, batch=" + std::to_string(rows) + "}";
  const Value::Array cases{
      update_once(ppo + "epochs=1}", three_choices, 0.5),
      update_once(ppo + "epochs=1}", two_reals, 99),
      update_once(ppo + "epochs=2, normalize_advantages=false}", two_reals, 0.5),
      update_once("{kind='dqn', double_q=false, target_every=1, " + replaying, three_choices, 0.1),
      update_once("{kind='sac', " + replaying, two_reals),
      update_once("{kind='td3', delay=1, target_noise=0.6, " + replaying, two_reals),
      update_once("{kind='td3', delay=2, updates=2, " + replaying, two_reals)};
  check_against("sb3_update.py", cases, 2e-6);
}

TEST_CASE("algorithms: TD7, PQN, cloning, memory and auxiliary losses follow PyTorch's autograd") {
  const std::string replaying = "warmup=0, replay=99, batch=12, ";
  const std::string td7 = "{kind='td7', embedding=7, target_every=2, updates=6, " + replaying;
  const std::string remembering = replaying + "sequence=3, burn_in=1, updates=3, tau=0.3, ";
  const std::string predicting =
      "auxiliary={a={target='reward', weight=0.7}, b.target='next_observation', "
      "c.target='observation'}}";
  const std::string gru = "network={memory='gru', memory_size=3, chunk=2}";
  const std::string data = "data.path='unread'";
  const std::vector<std::tuple<std::string, ActionPart, Names>> settings{
      {td7 + "target_noise=0.6}", two_reals, {"network={activation='elu', chunk=5}"}},
      {td7 + "cloning=2, importance=0.5, priority_floor=0.1}", two_reals, {}},
      {"{kind='td3', delay=1, updates=2, tau=0.3, " + replaying + "cloning=2.5}",
       two_reals,
       {"network.chunk=5"}},
      {"{kind='td3', delay=1, " + remembering + "priority=0.6}", two_reals, {gru}},
      {"{kind='sac', " + remembering + "priority=0.6}", two_reals, {gru}},
      {"{kind='dqn', target_every=1, " + remembering + "priority=0.6}", three_choices, {gru}},
      {"{kind='dqn', target_every=1, " + remembering + "n_steps=3}", three_choices, {gru}},
      {"{kind='dqn', target_every=1, " + remembering + predicting, three_choices, {gru}},
      {"{kind='sac', tau=0.3, updates=2, " + replaying + predicting, two_reals, {}},
      {"{kind='pqn', minibatch=99, lambda=0.6}", three_choices, {"network.chunk=5"}},
      {"{kind='pqn', minibatch=99, " + predicting, three_choices, {}},
      {"{kind='actor_critic', " + predicting, three_choices, {"network.chunk=5"}},
      {"{kind='bc', batch=12}", three_choices, {data}},
      {"{kind='bc', batch=12, sequence=3, burn_in=1}", two_reals, {data, gru}},
      {"{kind='bc', batch=12, squash=true}", two_reals, {data}}};
  Value::Array cases;
  for (const std::string backend : {"fused", "torch"}) {
    for (auto [algorithm, action, more] : settings) {
      more.insert(more.end(),
                  {"optimizer={kind='sgd', lr=0.05, clip_norm=0}", "network.backend=" + backend});
      cases.push_back(learn_once(algorithm, action, more, false));
    }
  }
  check_against("torch_update.py", cases, 1e-5);
}

}  // namespace
}  // namespace rltrain::testing
