#include "env/navigation/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/navigation/batch.hpp"

namespace rltrain {
namespace navigation {

namespace {

void check_neighbor_limit(const Building& building, std::size_t max_neighbors) {
  for (std::size_t at = 0; at < building.viewpoints.size(); ++at) {
    if (building.out_edges(at).size() <= max_neighbors) continue;
    throw KeyError("env.options.max_neighbors",
                   fmt::format("viewpoint '{}' of {} has {} neighbours, but max_neighbors is {}",
                               building.viewpoints[at].id, building.name,
                               building.out_edges(at).size(), max_neighbors));
  }
}

}  // namespace

void DataOptions::declare(Fields& fields) {
  fields.add(
      "split", split,
      "train, val_seen, val_unseen, test, explore, or one of your data; join several by '+'");
  fields
      .add("train_fraction", train_fraction,
           "Keep only this share of the paths of train, evenly spaced; unset: all")
      .above(0)
      .at_most(1);
  fields
      .add("instruction_length", instruction_length,
           "Longer instructions are cut to this many tokens")
      .at_least(1)
      .at_most(10'000);
  fields.add("min_word_count", min_word_count, "A word that train uses less often is unknown")
      .at_least(1);
  files.declare(fields);
  generator.declare(fields);
}

void DataOptions::validate(const std::string& path) const {
  files.validate(path);
  const std::string key = join_key(path, "split");
  const Names known = generated_splits();
  const Names parts = rltrain::split(split, '+');
  for (const std::string& part : parts) {
    if (files.data ? !is_plain_name(part) : std::ranges::count(known, part) == 0)
      throw KeyError(key, fmt::format("there is no split '{}'", part),
                     offer_names(known, part) + ", as its options.split");
    if (std::ranges::count(parts, part) > 1)
      throw KeyError(key, fmt::format("'{}' names {} twice", key, part));
  }
}

EnvMetadata DataOptions::metadata() {
  return {.splits = generated_splits(),
          .default_splits = {"val_seen", "val_unseen"},
          .can_repeat_actions = false};
}

void NavigationOptions::declare(Fields& fields) {
  data.declare(fields);
  fields
      .add("max_episode_steps", max_episode_steps, "Decisions after which an episode is truncated")
      .at_least(1);
  fields.add("max_neighbors", max_neighbors, "The most neighbours that a viewpoint may have")
      .at_least(1)
      .at_most(Building::max_viewpoints);
  fields.add("shuffle_instructions", shuffle_instructions,
             "An ablation: each episode gets another episode's instruction");
}

EnvMetadata NavigationOptions::metadata() const {
  EnvMetadata metadata = DataOptions::metadata();
  metadata.metrics = {"sr", "spl", "ne", "osr", "path_length"};
  metadata.cost_metrics = {"ne", "path_length"};
  metadata.has_instructions = true;
  return metadata;
}

std::unique_ptr<NativeEnvironment> NavigationOptions::create(std::size_t num_envs) const {
  const SplitData& split = load_split(data, shuffle_instructions);
  if (!split.without_instructions.empty()) {
    throw KeyError("env.options.data",
                   fmt::format("{} has no instructions to follow", split.without_instructions),
                   "a speaker can write them: `rltrain eval --instructions FILE`");
  }
  for (const auto& [name, building] : split.buildings)
    check_neighbor_limit(*building, max_neighbors);
  return make_batch(split, *this, num_envs);
}

}  // namespace navigation

std::unique_ptr<TaskOptions> follow_instructions() {
  return std::make_unique<navigation::NavigationOptions>();
}

}  // namespace rltrain
