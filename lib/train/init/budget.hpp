// How long the run that `rltrain init` writes should train.
#pragma once

#include "config/commented_config.hpp"
#include "env/probe/env_profile.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

/// CPU seconds for each step, without the environment's own.
struct StepCosts {
  double acting = 0;
  double learning = 0;
};

/// A guess at the turns of a good policy's episode. If random play earns by surviving and dies
/// young, a good policy lasts far longer.
double likely_length(const Config& draft, const EnvProfile& seen);

/// Adds `run.steps`, with the time that it should take, and how to evaluate endless episodes.
/// `draft` is the config so far, and what the user has set in it stays.
void choose_budget(const Config& draft, const EnvProfile& seen, StepCosts costs,
                   CommentedConfig& config);

}  // namespace rltrain
