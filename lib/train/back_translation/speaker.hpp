// A speaker is a policy that was trained to describe a task's trajectories in words.
#pragma once

#include "train/setup/weights.hpp"

namespace rltrain {

struct Speaker {
  /// The speaker's plan, whose environment reads the follower's data.
  Plan plan;
  Weights weights;
  Path path;
  std::int64_t step;
  /// The parameters' checksum, in hexadecimal.
  std::string checksum;
  /// A warning for each key by which its training data differed from the follower's.
  Names notices;

  /// Which speaker this is, for a run's results and for `eval`.
  Value identity() const;
};

/// Loads the checkpoint at `path`, to speak about the episodes of `env`: the training environment
/// of `follower`, or one of its splits. Throws UsageError or Failure if the checkpoint is not a
/// speaker for that data.
Speaker load_speaker(const Path& path, const Config& follower, const EnvOptions& env);

/// The environmental dropout that the follower's network applies to the features that `speaker`
/// also sees. Throws KeyError if its layers disagree, or if they drop an angle.
std::optional<DropoutSpec> shared_dropout(const Plan& follower, const Speaker& speaker);

/// The splits that the config scores, whose trajectories must not be drawn for a speaker.
Names reserved_splits(const Config& follower);

/// The index of the speaker's observation part that holds the view features.
std::size_t feature_part(const Speaker& speaker);

}  // namespace rltrain
