// What a MuJoCo task does when a step makes its simulation unstable.
#pragma once

#include "config/fields.hpp"
#include "env/options.hpp"

namespace rltrain {

class BlowUpOptions {
 public:
  void declare(Fields& fields);
  /// How an unstable step ends its episode, which had `sound_steps` stable steps before it. Throws
  /// Failure if the run must end.
  DoneType ending(const std::string& reason, std::uint64_t sound_steps) const;

 private:
  std::optional<std::string> rule_;
};

/// Fills in a step that blew up, once the next episode has started. Its reward is 0. It has no
/// final observation, so the new episode's first observation stands in.
void end_without_result(const BatchStep& step, std::size_t env_index, DoneType done);

/// The metadata of a task that has `metrics`, and under any names that those leave free, `costs`
/// and `blow_up_metric`.
EnvMetadata with_blow_ups(Names metrics, Names costs = {});

}  // namespace rltrain
