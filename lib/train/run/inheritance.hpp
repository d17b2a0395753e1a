// The settings that the weights of `run.init_from` depend on. A new run inherits the ones that it
// leaves unset, and is refused if a setting would change what the weights compute.
#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// The plan that `run.init_from` was saved with. None without that key, or if the checkpoint cannot
/// be read, which `initial_weights` reports.
std::optional<Plan> plan_of_initial_weights(const Config& config);

/// Copies each inheritable setting of `source` into `config`, unless the user has set it.
Config inherit_settings(Config config, const Config& source);

/// Throws KeyError, naming the key, if the weights that were trained under `source` would compute
/// another policy under `plan`.
void require_same_meaning(const Plan& source, const Plan& plan);

/// The policy of `source` that `policy` starts from: the only one, or else the one with the same
/// name. Null if there is none.
const PolicyPlan* counterpart(const PolicyPlan& policy, const Plan& source);

}  // namespace rltrain
