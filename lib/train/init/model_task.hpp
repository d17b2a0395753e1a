// The task that `rltrain init` proposes for a MuJoCo model.
#pragma once

#include "config/commented_config.hpp"
#include "env/mujoco/survey.hpp"

namespace rltrain {

enum class ModelTask { none, reach, walk };

/// Writes `env.options`, but for the model's path, each with its reason. It proposes no task if the
/// user's `overrides` define a reward.
ModelTask propose_task(const ModelSurvey& survey, const Value& overrides, CommentedConfig& config);

}  // namespace rltrain
