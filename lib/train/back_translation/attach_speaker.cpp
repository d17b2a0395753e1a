#include "train/back_translation/attach_speaker.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/back_translation/speaker.hpp"
#include "train/eval/best.hpp"

namespace rltrain {
namespace {

Speaker read_speaker(const Config& config) try {
  const BackTranslationOptions& options = *config.back_translation;
  Speaker speaker =
      load_speaker(pinned_checkpoint_at(options.speaker, options.checksum), config, *config.env);
  // Drawing one now refuses data that has no trajectory to spare, before the first step.
  create_environment(*config.env, env_request(config, 1))
      ->dataset()
      ->draw_episode(Seed(0), reserved_splits(config));
  return speaker;
} catch (const std::runtime_error& error) {
  throw KeyError("back_translation.speaker",
                 fmt::format("cannot use 'back_translation.speaker': {}", error.what()));
}

void pin(Config& config, const Speaker& speaker) {
  std::optional<std::string>& checksum = config.back_translation->checksum;
  if (checksum && *checksum != speaker.checksum) {
    throw KeyError(
        "back_translation.checksum",
        fmt::format("{} is not the speaker that this config records: its checksum is {}, not {}",
                    speaker.path.string(), speaker.checksum, *checksum),
        "set back_translation.speaker to the speaker's run, or to its checkpoint of that time; "
        "for a new run with another speaker, remove this key");
  }
  if (checksum) return;
  checksum = speaker.checksum;
  config.resolved.find("back_translation")->set("checksum", *checksum);
}

}  // namespace

void attach_speaker(Plan& plan) try {
  if (!plan.config.back_translation) return;
  plan.speaker = std::make_shared<const Speaker>(read_speaker(plan.config));
  pin(plan.config, *plan.speaker);
  std::ranges::copy(plan.speaker->notices, std::back_inserter(plan.config.notices));
  shared_dropout(plan, *plan.speaker);
  plan.trained_on.merge(plan.speaker->weights.trained_on);
} catch (const KeyError& error) {
  throw locate(error, plan.config.resolved);
}

}  // namespace rltrain
