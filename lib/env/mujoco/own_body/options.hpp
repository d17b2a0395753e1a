// Mujoco-v0: a task that is defined entirely by its `env.options`.
#pragma once

#include "env/mujoco/blow_up.hpp"
#include "env/mujoco/own_body/terms.hpp"
#include "env/native.hpp"

namespace rltrain {

/// The metric that is 1 for an episode that ended unhealthy, and otherwise 0.
inline constexpr const char* fall_metric = "falls";

class OwnBodyOptions final : public TaskOptions {
 public:
  OwnBodyOptions();

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override;
  EnvMetadata metadata() const override;
  std::optional<std::string> renderer_id() const override;
  Value renderer_arguments() const override;

  Path model_file() const;
  /// A metric's name for each reward that tracks a command, in the rewards' order.
  Names error_metrics() const;

  std::string model;
  std::size_t frame_skip = 1;
  std::size_t max_episode_steps = 1000;
  std::optional<std::string> keyframe;
  std::optional<ActionOptions> action;
  Named<CommandOptions> commands;
  std::optional<Names> feet;
  std::optional<GaitOptions> gait;
  std::vector<ObservationTerm> observation, privileged;
  Named<double> reset_noise;
  Named<RewardTerm> rewards;
  Named<HealthLimit> healthy;
  std::optional<PushOptions> push;
  BlowUpOptions blow_up;
};

}  // namespace rltrain
