#include <algorithm>

#include "algo/imitation.hpp"
#include "config/toml_reader.hpp"
#include "net/input_encoder.hpp"
#include "support/training.hpp"
#include "train/back_translation/back_translator.hpp"
#include "train/collect/collector.hpp"
#include "train/run/start_settings.hpp"

namespace rltrain::testing {
namespace {

Config shipped(const std::string& name, Names assignments) {
  assignments.insert(assignments.begin(),
                     {"env.options={buildings=3, unseen_buildings=1, instruction_length=12}",
                      "run.steps=1", "env.count=4", "sync.workers=1"});
  return resolve_config(load_layers({source_path("configs/" + name)}, assignments));
}

/// A generated episode of a rollout, at its first step.
struct GeneratedStart {
  Floats instruction;
  Floats mask;  // That of the follower's own dropout layer.
};

std::vector<GeneratedStart> collect_generated(const Plan& plan) {
  SyncFixture fixture(plan);
  Heartbeat heartbeat;
  PhaseClock clock;
  Recorder recorder;
  Collector collector(plan, 0, {0, heartbeat, clock}, recorder,
                      [&](Runner& runner, Seed seed, WorkerContext, Recorder&) {
                        return std::make_unique<BackTranslator>(
                            plan, runner, seed / "back-translation", heartbeat, recorder);
                      });
  const Graph& graph = plan.policy().architecture.graph();
  const Layer& noise = graph.layers[*graph.find("candidates.noise")];
  InputEncoder encoder(noise, plan.policy().spaces, plan.policy().spaces.row_layout());

  std::vector<GeneratedStart> starts;
  for (int round = 0; round < 6; ++round) {
    collect_round(collector, fixture.sync(0), Preprocessor(plan.config.env->preprocess));
    const Rollout& rollout = collector.rollout(0);
    const auto is_generated = rollout.columns.find<std::uint8_t>(generated_column);
    for (std::size_t t = 0; t < rollout.duration(); ++t) {
      for (std::size_t env = 0; env < rollout.num_envs(); ++env) {
        if (t >= rollout.lengths[env] || rollout.at(column::starts, t, env) == 0 ||
            is_generated[rollout.row_of(t, env)] == 0)
          continue;
        const std::span<const float> row = rollout.observation(t, env);
        const std::uint64_t seed = rollout.at(column::seeds, t, env);
        const auto mask = encoder.encode({{row.data(), 1, row.size()}, {}, {&seed, 1}})
                              .row(0)
                              .first(noise.shape.back());
        const auto words = plan.policy().spaces.row_layout().parts[0].of(row);
        starts.push_back({{words.begin(), words.end()}, {mask.begin(), mask.end()}});
      }
    }
  }
  return starts;
}

TEST_CASE("back-translation: the speaker saw each path through the follower's dropout mask") {
  const TemporaryDirectory directory;
  // Large logits make an untrained speaker's words depend on what it sees.
  run_in(directory.path(), shipped("speaker.toml", {"network.layers.policy.gain=30"}));
  for (const std::string setting : {"algorithm.rollout_episodes=2", "algorithm.rollout=9",
                                    "back_translation.shared_mask=false"}) {
    INFO(setting);
    const Plan plan = plan_new_run(shipped(
        "navigation.toml", {"back_translation.speaker=" + directory.path().string(), setting}));
    const std::vector<GeneratedStart> starts = collect_generated(plan);
    REQUIRE(starts.size() > 15);

    Heartbeat heartbeat;
    Recorder recorder;
    Runner follower(plan.config.env->create({}), "", 1, heartbeat);
    const BackTranslator same(plan, follower, plan.seed() / "train" / 0 / "back-translation",
                              heartbeat, recorder);
    SpeakerRunner speaker(*plan.speaker, 1, heartbeat);
    std::size_t agreements = 0;
    for (std::size_t number = 0; number < starts.size(); ++number) {
      const Floats& mask = starts[number].mask;
      CHECK(std::ranges::count(mask, 0.0F) > 0);
      CHECK(std::ranges::count(std::span(mask).last(4), 1.0F) == 4);
      SpeakerRunner::Prompt prompt = same.prompt(number);
      prompt.mask = mask;
      follower.reset(0, Seed(0), speaker.describe({&prompt, 1}, Mode::sample)[0]);
      const auto words = plan.policy().spaces.row_layout().parts[0].of(follower.observation(0));
      agreements += std::ranges::equal(words, starts[number].instruction) ? 1 : 0;
    }
    CHECK((plan.config.back_translation->shared_mask ? agreements == starts.size()
                                                     : agreements < starts.size() / 2));
  }
}

TEST_CASE("SpeakerRunner: sampled words come up as often as their log-likelihood says") {
  const TemporaryDirectory directory;
  const std::string one_word = "env.options.instruction_length=1";
  run_in(directory.path(), shipped("speaker.toml", {"network.layers.policy.gain=10"}));
  const Plan plan = plan_new_run(shipped(
      "navigation.toml", {"back_translation.speaker=" + directory.path().string(), one_word}));
  constexpr std::size_t draws = 2000;
  Heartbeat heartbeat;
  SpeakerRunner speaker(*plan.speaker, draws, heartbeat);
  const std::string path = plan.config.env->create({})->dataset()->draw_episode(Seed(1), {});
  std::vector<SpeakerRunner::Prompt> prompts;
  while (prompts.size() < draws) prompts.push_back({path, Seed(prompts.size())});

  const std::vector<std::string> said = speaker.describe(prompts, Mode::sample);
  const SpeakerRunner::Prompt likeliest{speaker.describe({prompts.data(), 1}, Mode::greedy)[0]};
  const double probability = std::exp(speaker.log_likelihoods({&likeliest, 1})[0]);
  const auto share = static_cast<double>(std::ranges::count(said, likeliest.transcript)) / draws;
  CHECK((probability > 0.05 && probability < 0.95));
  CHECK(std::abs(share - probability) < 4 * std::sqrt(probability * (1 - probability) / draws));
}

}  // namespace
}  // namespace rltrain::testing
