// The settings that the weights of `run.init_from` depend on. A new run inherits those that it does
// not set itself, and is refused if its own would give the weights another meaning.
#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// The plan that `run.init_from` was saved with. None without that key, or if the checkpoint cannot
/// be read, which `initial_weights` reports.
std::optional<Plan> plan_of_initial_weights(const Config& config);

/// Gives `config` each such setting of `source` that the user has not set.
Config inherit_settings(Config config, const Config& source);

/// Throws KeyError, naming the key, if the weights that were trained under `source` would compute
/// another policy under `plan`.
void require_same_meaning(const Plan& source, const Plan& plan);

/// The policy of `source` that `policy` starts from: the only one, or else the one of its name.
/// Null if there is none.
const PolicyPlan* counterpart(const PolicyPlan& policy, const Plan& source);

}  // namespace rltrain
