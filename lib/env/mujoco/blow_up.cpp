#include "env/mujoco/blow_up.hpp"

#include "base/error.hpp"
#include "base/os/env_log.hpp"

namespace rltrain {

void BlowUpOptions::declare(Fields& fields) {
  fields.choice("on_blow_up", rule_, {"truncate", "terminate", "fail"},
                "After an unstable step: truncate the episode at the step before, terminate it "
                "with no reward, or fail the run; unset: truncate");
}

DoneType BlowUpOptions::ending(const std::string& reason, std::uint64_t sound_steps) const {
  const bool terminates = rule_ == "terminate";
  if (rule_ == "fail") throw Failure("the simulation blew up: " + reason);
  if (!terminates && sound_steps == 0)
    throw Failure("the simulation blew up in an episode's first step: " + reason);
  warn_once("blow-up",
            "the simulation blew up, so an episode ended early; the metric blow_ups counts these, "
            "and a smaller timestep or more damping may prevent them");
  return terminates ? DoneType::terminated : DoneType::abandoned;
}

void end_without_result(const BatchStep& step, std::size_t env_index, DoneType done) {
  step.rewards[env_index] = 0;
  step.dones[env_index] = done;
  copy_row(step.observations.row(env_index), step.final_observations.row(env_index).data());
}

EnvMetadata with_blow_ups(Names metrics, Names costs) {
  EnvMetadata metadata{.metrics = std::move(metrics), .logs_metrics = true};
  costs.emplace_back(blow_up_metric);
  for (const std::string& cost : costs) {
    if (std::ranges::count(metadata.metrics, cost) > 0) continue;
    metadata.metrics.push_back(cost);
    metadata.cost_metrics.push_back(cost);
  }
  return metadata;
}

}  // namespace rltrain
