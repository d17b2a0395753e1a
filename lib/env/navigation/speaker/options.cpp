#include "env/navigation/speaker/options.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "env/navigation/speaker/batch.hpp"

namespace rltrain {
namespace navigation {

void SpeakerOptions::declare(Fields& fields) {
  data.declare(fields);
  fields.add("max_viewpoints", max_viewpoints, "The most viewpoints that a path may have")
      .at_least(2)
      .at_most(Building::max_viewpoints);
  fields.add("sectors", sectors, "Each viewpoint's panorama is averaged into this many directions")
      .at_most(4);
}

EnvMetadata SpeakerOptions::metadata() const {
  EnvMetadata metadata = DataOptions::metadata();
  metadata.metrics = {"bleu"};
  metadata.longest_episode = data.instruction_length;
  return metadata;
}

std::unique_ptr<NativeEnvironment> SpeakerOptions::create(std::size_t num_envs) const {
  const SplitData& split = load_split(data);
  for (const Route& route : split.routes) {
    if (route.path.size() <= max_viewpoints) continue;
    throw KeyError("env.options.max_viewpoints",
                   fmt::format("path {} has {} viewpoints, but the speaker's max_viewpoints is {}",
                               route.id, route.path.size(), max_viewpoints),
                   "train the speaker with a larger one");
  }
  return make_speaker_batch(split, *this, num_envs);
}

}  // namespace navigation

std::unique_ptr<TaskOptions> describe_paths() {
  return std::make_unique<navigation::SpeakerOptions>();
}

}  // namespace rltrain
