// How far the actors of `actor_learner` run ahead of the learner.
#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// As many rounds as keep a rollout's age within `sync.max_lag`, however many updates each of them
/// turns out to have. Throws KeyError if those have no limit.
std::size_t rounds_ahead(const Plan& plan);

/// Whether lag would bias the algorithm, which V-trace can correct, and `algorithm.vtrace` is
/// unset.
bool needs_vtrace(const Plan& plan);
/// What `lag_warnings` says then.
std::string vtrace_warning(const Plan& plan);

/// Warnings about settings that leave lag uncorrected, or that only lag would give an effect.
Names lag_warnings(const Plan& plan);

}  // namespace rltrain
