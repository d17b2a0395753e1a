#include "train/back_translation/back_translator.hpp"

#include "algo/actor_network.hpp"
#include "algo/imitation.hpp"
#include "net/input_encoder.hpp"

namespace rltrain {
namespace {

constexpr std::size_t batch_size = 64;

}  // namespace

BackTranslator::BackTranslator(const Plan& plan, Runner& follower, Seed seed, Heartbeat& heartbeat,
                               Recorder& recorder)
    : options_(*plan.config.back_translation),
      follower_(follower),
      column_(follower.declare<std::uint8_t>(generated_column)),
      recorder_(recorder),
      generated_return_(recorder.declare("generated_return")),
      seed_(seed),
      reserved_splits_(reserved_splits(plan.config)),
      dropout_(shared_dropout(plan, *plan.speaker)),
      view_width_(
          plan.speaker->plan.policy().spaces.observation[feature_part(*plan.speaker)].shape.back()),
      speaker_(*plan.speaker, batch_size, heartbeat),
      random_(seed / "share"),
      is_generated_(follower.num_envs()) {}

void BackTranslator::before_choices() {
  for (std::size_t env_index = 0; env_index < is_generated_.size(); ++env_index) {
    if (!follower_.must_act(env_index) || !follower_.is_at_start(env_index)) continue;
    is_generated_[env_index] = random_.uniform() < options_.share ? 1 : 0;
    if (is_generated_[env_index] == 0) continue;
    follower_.reset(env_index, reset_seed(generated_), transcript(generated_));
    ++generated_;
  }
}

void BackTranslator::after_choices(Progress) {
  for (std::size_t env_index = 0; env_index < is_generated_.size(); ++env_index)
    follower_.cell(column_, env_index) = is_generated_[env_index];
}

void BackTranslator::on_episode_end(const Runner::Episode& episode) {
  if (!counts(episode)) recorder_.record(generated_return_, mean_return(episode));
}

SpeakerRunner::Prompt BackTranslator::prompt(std::uint64_t number) const {
  const EpisodeDataset& dataset = *follower_.environment().dataset();
  SpeakerRunner::Prompt prompt{
      dataset.draw_episode(seed_ / "trajectory" / number, reserved_splits_),
      seed_ / "words" / number};
  if (!dropout_) return prompt;
  const Random random(options_.shared_mask ? Runner::action_seed(reset_seed(number))
                                           : seed_ / "mask" / number);
  prompt.mask.resize(view_width_);
  write_environmental_mask(*dropout_, ActorNetwork::first_dropout_seed(random), prompt.mask);
  return prompt;
}

const std::string& BackTranslator::transcript(std::uint64_t number) {
  if (batch_number_ != number / batch_size) {
    batch_number_ = number / batch_size;
    std::vector<SpeakerRunner::Prompt> prompts;
    while (prompts.size() < batch_size)
      prompts.push_back(prompt(*batch_number_ * batch_size + prompts.size()));
    batch_ = speaker_.describe(prompts, options_.mode);
  }
  return batch_[number % batch_size];
}

void BackTranslator::persist(const Archive& collector) {
  const Archive archive = collector.within("back_translation");
  archive.array("random", std::span(&random_, 1));
  archive.scalar("generated", generated_);
  archive.array("is_generated", is_generated_);
}

}  // namespace rltrain
