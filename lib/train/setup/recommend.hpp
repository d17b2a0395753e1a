// The rules of thumb by which `rltrain init` turns what it has seen into settings.
#pragma once

#include "config/commented_config.hpp"
#include "env/probe/env_profile.hpp"

namespace rltrain {

/// Adds the settings that suit `env`, each with its reason. Without an `algorithm`, it picks one.
void recommend(const EnvOptions& env, const EnvProfile& profile,
               const std::optional<std::string>& algorithm, CommentedConfig& config);

}  // namespace rltrain
