// The rules of thumb by which `rltrain init` turns what it has seen into settings.
#pragma once

#include "config/commented_config.hpp"
#include "env/probe/env_profile.hpp"

namespace rltrain {

/// Whether the observation's pictures are too large to do without a CNN.
bool has_costly_picture(const Spaces& spaces);

/// Whether a step is too fast to be worth learning from twice.
bool has_cheap_steps(const EnvProfile& profile);

/// What the user has decided already.
struct GivenChoices {
  std::optional<std::string> algorithm;
  /// The run inherits its network and normalisers from `run.init_from`.
  bool has_initial_weights;
};

/// Adds the settings that suit `env`, each with its reason, except for the run's length.
void recommend(const EnvOptions& env, const EnvProfile& profile, const GivenChoices& given,
               CommentedConfig& config);

}  // namespace rltrain
