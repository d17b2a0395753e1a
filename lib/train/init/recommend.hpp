// The rules of thumb by which `rltrain init` turns what it has seen into settings.
#pragma once

#include "config/commented_config.hpp"
#include "train/init/algorithm_choice.hpp"

namespace rltrain {

/// Adds the settings that suit `env`, each with its reason, except for the run's length.
void recommend(const EnvOptions& env, const EnvProfile& profile, const GivenChoices& given,
               CommentedConfig& config);

}  // namespace rltrain
