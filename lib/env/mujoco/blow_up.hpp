// What a MuJoCo task does when a step makes its simulation unstable.
#pragma once

#include "config/fields.hpp"
#include "env/options.hpp"

namespace rltrain {

class BlowUpOptions {
 public:
  void declare(Fields& fields);
  /// How the step ends its episode, after `sound_steps` others. Throws Failure if the run must end.
  DoneType ending(const std::string& reason, std::uint64_t sound_steps) const;

 private:
  std::optional<std::string> rule_;
};

/// Fills in a step that blew up, once the next episode has started. It earns nothing, and has no
/// last observation, so the new first one stands in.
void end_without_result(const BatchStep& step, std::size_t env_index, DoneType done);

/// The metadata of a task that has `metrics`, and `blow_up_metric` too.
EnvMetadata with_blow_ups(Names metrics);

}  // namespace rltrain
