#include "train/back_translation/speaker_runner.hpp"

#include <algorithm>

#include "algo/actor_network.hpp"
#include "rl/policy.hpp"
#include "simd/kernels.hpp"

namespace rltrain {
namespace {

/// Says the next word of each prompt that has not ended, and sums the words' log-probabilities.
class SpeakerActor final : public Actor {
 public:
  /// Without a mode it says the teacher's words.
  SpeakerActor(const Speaker& speaker, std::span<const SpeakerRunner::Prompt> prompts,
               std::size_t num_envs, std::optional<Mode> mode)
      : log_likelihoods(prompts.size()),
        prompts_(prompts),
        mode_(mode),
        features_(speaker.plan.policy().spaces.row_layout().parts[feature_part(speaker)]),
        teacher_(speaker.plan.policy().spaces.row_layout()[Role::teacher]),
        network_({speaker.plan.policy().architecture, speaker.plan.policy().spaces, num_envs,
                  Mode::greedy},
                 {"policy"}),
        policy_(speaker.plan.policy().spaces) {}

  void act(const ParameterView& parameters, const ActionBatch& batch) override {
    rows_.clear();
    for (std::size_t row = 0; row < prompts_.size(); ++row) {
      if (batch.active[row] != 0) rows_.push_back(row);
    }
    ActionBatch masked = batch;
    masked.observations = apply_masks(batch.observations);
    const ConstMatrix logits = network_.forward(parameters, masked, rows_)[0];
    policy_.assign(logits, {}, network_.observations());
    const Matrix sampled = sampled_.reshape(rows_.size(), 1);
    if (mode_ == Mode::sample) policy_.sample(batch.randoms, rows_, sampled);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::span<float> word = batch.actions.row(rows_[i]);
      if (!mode_) {
        word[0] = teacher_.of(batch.observations.row(rows_[i]))[0];
      } else if (*mode_ == Mode::sample) {
        word[0] = sampled.data[i];
      } else {
        policy_.mode(i, word);
      }
      log_likelihoods[rows_[i]] += policy_.log_probability(i, word);
    }
  }

  void persist(const Archive&) override {}

  std::vector<double> log_likelihoods;

 private:
  /// Only the rows in `rows_` are written.
  ConstMatrix apply_masks(ConstMatrix observations) {
    const Matrix masked = masked_.reshape(observations.rows, observations.columns);
    for (const std::size_t row : rows_) {
      std::ranges::copy(observations.row(row), masked.row(row).begin());
      const Floats& mask = prompts_[row].mask;
      for (std::size_t at = 0; !mask.empty() && at < features_.size; at += mask.size()) {
        const std::span<float> view = features_.of(masked.row(row)).subspan(at, mask.size());
        simd::kernels().multiply_each(view.data(), mask.data(), view);
      }
    }
    return masked;
  }

  std::span<const SpeakerRunner::Prompt> prompts_;
  std::optional<Mode> mode_;
  Range features_, teacher_;
  ActorNetwork network_;
  Policy policy_;
  MatrixBuffer sampled_;
  std::vector<std::size_t> rows_;
  MatrixBuffer masked_;
};

}  // namespace

SpeakerRunner::SpeakerRunner(const Speaker& speaker, std::size_t num_envs, Heartbeat& heartbeat)
    : speaker_(speaker),
      runner_(
          create_environment(*speaker.plan.config.env, env_request(speaker.plan.config, num_envs)),
          speaker.plan.config.env->id, num_envs, heartbeat),
      preprocessor_(speaker.plan.config.env->preprocess) {
  preprocessor_.set_normalizers(speaker.weights.policy().normalizers);
}

std::vector<std::string> SpeakerRunner::describe(std::span<const Prompt> prompts, Mode mode) {
  SpeakerActor actor(speaker_, prompts, runner_.num_envs(), mode);
  play(prompts, actor);
  std::vector<std::string> transcripts;
  while (transcripts.size() < prompts.size())
    transcripts.push_back(
        runner_.environment().artifact(transcripts.size(), EpisodeArtifact::encoding).string());
  return transcripts;
}

std::vector<double> SpeakerRunner::log_likelihoods(std::span<const Prompt> prompts) {
  SpeakerActor actor(speaker_, prompts, runner_.num_envs(), std::nullopt);
  play(prompts, actor);
  return std::move(actor.log_likelihoods);
}

void SpeakerRunner::play(std::span<const Prompt> prompts, Actor& actor) {
  const std::span<std::uint8_t> active = runner_.active();
  std::ranges::fill(active, 0);
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    runner_.reset(i, prompts[i].seed, prompts[i].transcript);
    active[i] = 1;
  }
  while (std::ranges::count(active, 1) > 0) {
    runner_.restart();
    const Rollout::Step& rows = runner_.rows();
    actor.act({speaker_.weights.policy().parameters},
              {preprocessor_.observations(rows.observations, inputs_),
               active,
               rows.starts,
               runner_.randoms(),
               rows.seeds,
               {},
               rows.actions,
               rows.log_probabilities});
    runner_.choose_all({});
    runner_.step();
    for (const Runner::Episode& episode : runner_.ended_episodes()) active[episode.env_index] = 0;
  }
}

}  // namespace rltrain
