#include "train/back_translation/speaker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/difference.hpp"
#include "config/key_error.hpp"
#include "env/navigation/building.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using navigation::angle_features;

constexpr const char* speaker_id = "Speaker-v0";
/// The part of the speaker's observation whose last axis is a view, as the follower has them.
constexpr const char* features_part = "observation.path";

/// Overwrites each key of `table` with its value in `source`, even if that value is unset.
void adopt(Value& table, const Value& source) {
  for (auto& [key, value] : table.members()) {
    if (const Value* same = source.find(key)) value = *same;
  }
}

/// The speaker's saved config, but on the follower's data and back end. Nothing that it named for
/// its own training need exist any more.
Config with_data_of(const Config& speaker, const Config& follower, const EnvOptions& env) {
  Value table = speaker.resolved;
  Value options = speaker.env->task_options();
  adopt(options, env.task_options());
  table.find("env")->set("options", drop_unset(options));
  for (const char* key : {"backend", "device"}) {
    table.find("network")->erase(key);
    if (const Value* value = follower.resolved.at("network").find(key))
      table.find("network")->set(key, *value);
  }
  table.erase("eval");
  return resolve_config({table});
}

Names compare_training_data(const EnvOptions& speaker, const EnvOptions& follower) {
  const Value speaker_options = drop_unset(speaker.task_options());
  Value follower_options = speaker.task_options();
  adopt(follower_options, follower.task_options());
  follower_options = drop_unset(follower_options);
  Names notices;
  for (const std::string& key : changed_keys(speaker_options, follower_options)) {
    notices.push_back(fmt::format(
        "env.options.{} was {} for the speaker's training, and is {} for the follower's, so the "
        "speaker may bring in data that the follower should not have",
        key, format_setting(speaker_options, key), format_setting(follower_options, key)));
  }
  return notices;
}

std::string describe_vocabularies(const Names& trained, const Names& here) {
  const Names& longer = trained.size() >= here.size() ? trained : here;
  const Names& shorter = trained.size() >= here.size() ? here : trained;
  const auto extra = std::ranges::find_if(
      longer, [&](const std::string& word) { return std::ranges::count(shorter, word) == 0; });
  return fmt::format("it has {} words and this data {}, and only {} has '{}'", trained.size() - 1,
                     here.size() - 1, &longer == &trained ? "the speaker" : "this data",
                     extra != longer.end() ? *extra : "");
}

void require_same_data(const Speaker& speaker, const Spaces& here) {
  const Spaces& trained = speaker.plan.policy().spaces;
  const auto refuse = [&](std::string_view what, const std::string& details) {
    throw UsageError(fmt::format("the speaker {} has {}: {}\n  train one on the same data",
                                 speaker.path.string(), what, details));
  };
  if (trained.is_compatible_with(here)) return;
  if (trained.observation.size() == here.observation.size()) {
    const std::size_t part = feature_part(speaker);
    const std::size_t before = trained.observation[part].shape.back() - angle_features;
    if (const std::size_t now = here.observation[part].shape.back() - angle_features; now != before)
      refuse("another feature size", fmt::format("{} in a view, and this data {}", before, now));
    for (std::size_t i = 0; i < here.observation.size(); ++i) {
      const Names &said = trained.observation[i].vocabulary, &read = here.observation[i].vocabulary;
      if (said != read) refuse("another vocabulary", describe_vocabularies(said, read));
    }
  }
  refuse("other spaces", describe_difference(trained, here).value_or(""));
}

}  // namespace

Value Speaker::identity() const {
  return Value::table({{"checkpoint", path.string()}, {"step", step}, {"checksum", checksum}});
}

Speaker load_speaker(const Path& path, const Config& follower, const EnvOptions& env) {
  if (!env.metadata().has_instructions) throw UsageError(fmt::format("{} has no speaker", env.id));
  const Checkpoint checkpoint = read_sound_checkpoint(path);
  const Config saved = resolve_config({saved_layer(checkpoint.config, path.string())});
  if (saved.env->id != speaker_id || saved.env->kind != env.kind) {
    throw UsageError(fmt::format("{} is no speaker: it was trained on {}, and not on {}",
                                 path.string(), saved.env->id, speaker_id));
  }
  if (!saved.algorithm->capabilities().action_probabilities) {
    throw UsageError(fmt::format("a speaker needs the words' probabilities, and {} has none",
                                 saved.algorithm->kind));
  }

  if (!saved.network.foreign_code().empty())
    throw UsageError(
        "a speaker cannot have a torch layer, since that would run a checkpoint's code");
  Plan plan = make_plan(with_data_of(saved, follower, env), checkpoint.spaces);
  require_backend(plan);
  Weights weights = load_weights(plan, checkpoint);
  std::string checksum = weights.checksum();
  Speaker speaker{
      std::move(plan), std::move(weights),  path,
      checkpoint.step, std::move(checksum), compare_training_data(*saved.env, *follower.env)};
  const Config& config = speaker.plan.config;
  require_same_data(speaker, create_environment(*config.env, env_request(config, 1))->spaces());
  return speaker;
}

Names reserved_splits(const Config& follower) {
  Names names;
  for (const std::string& scored : follower.scored_splits) {
    const Value options = follower.env_of(scored).task_options();
    std::ranges::move(split(options.at("split").string(), '+'), std::back_inserter(names));
  }
  return names;
}

std::size_t feature_part(const Speaker& speaker) {
  const std::vector<ObservationPart>& parts = speaker.plan.policy().spaces.observation;
  const std::string name = features_part;
  const auto found = std::ranges::find(parts, name, &ObservationPart::name);
  if (found == parts.end() || found->shape.empty())
    throw Failure(fmt::format("the speaker {} does not observe {}", speaker.path.string(), name));
  return static_cast<std::size_t>(found - parts.begin());
}

std::optional<DropoutSpec> shared_dropout(const Plan& follower, const Speaker& speaker) {
  const std::size_t width =
      speaker.plan.policy().spaces.observation[feature_part(speaker)].shape.back();
  const std::vector<Layer>& layers = follower.policy().architecture.graph().layers;
  std::optional<DropoutSpec> shared;
  for (const Layer& layer : layers) {
    if (layer.inputs.size() != 2 || !layers[layer.inputs[1]].is_input(InputSpec::Form::noise))
      continue;
    const DropoutSpec& dropout = layers[layer.inputs[1]].input_spec().dropout;
    const bool drops_features = layers[layer.inputs[0]].is_input() && layer.shape.back() == width;
    if (!drops_features || !dropout.is_environmental || dropout.rate == 0) continue;
    if (dropout.spare < angle_features) {
      refuse_layer(layer.name, "spare", "would drop angles, which a speaker must see",
                   fmt::format("set spare = {}", angle_features));
    }
    if (shared && *shared != dropout) {
      refuse_layer(layer.name, "rate",
                   "differs from another environmental dropout, so a speaker cannot share both",
                   "give them the same rate and spare");
    }
    shared = dropout;
  }
  return shared;
}

}  // namespace rltrain
