// The rules of thumb by which `rltrain init` turns what it has seen into settings.
#pragma once

#include "config/commented_config.hpp"
#include "env/probe/env_profile.hpp"

namespace rltrain {

/// Whether the observation's pictures are too large to do without a CNN.
bool has_costly_picture(const Spaces& spaces);

/// Adds the settings that suit `env`, each with its reason, except for the run's length. Without an
/// `algorithm`, it picks one.
void recommend(const EnvOptions& env, const EnvProfile& profile,
               const std::optional<std::string>& algorithm, CommentedConfig& config);

}  // namespace rltrain
