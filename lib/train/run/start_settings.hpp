// Start settings are the keys that a new run decides as it starts, unless the user has set them:
// its interpreter and directories, its masks and seeding, and whether its actions are rescaled.
// They are written into its config, and a saved config is never decided anew, so a stored run does
// not change when its machine or its directory does.
#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// Adds the start settings that need no spaces, so that `config` makes its environments as a new
/// run would.
Config add_start_settings(Config config);

/// Like `make_plan`, but first decides the start settings that `config` lacks.
Plan plan_new_run(Config config, const std::optional<RunSpaces>& known_spaces = std::nullopt);

/// The start settings of each environment, were the run to start here and now. They are the same
/// for configs that differ only in other keys.
Value fresh_start_settings(const Config& config);

/// Like `plan_new_run`, for a run that must start as `sibling` did, such as a sweep's new trial.
Plan plan_run_like(Config config, const Config& sibling,
                   const std::optional<RunSpaces>& known_spaces = std::nullopt);

/// `config` with the start settings of `saved`, except for those that the user has set.
Config keep_start_settings(Config config, const Config& saved);

/// Equal for configs whose environments have the same spaces, so that one probe serves them all.
std::string spaces_key(const Config& config);

}  // namespace rltrain
