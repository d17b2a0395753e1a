// How far the actors of `actor_learner` run ahead of the learner.
#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// floor(`sync.max_lag` / the most updates in a round) rounds, capped by the queue's length; 1 if
/// `max_lag` is unset. Throws KeyError if a round can have any number of updates.
std::size_t rounds_ahead(const Plan& plan);

/// Whether policy lag would bias the algorithm, V-trace could correct it, and `algorithm.vtrace` is
/// unset.
bool needs_vtrace(const Plan& plan);
/// The warning that `lag_warnings` gives when `needs_vtrace` is true.
std::string vtrace_warning(const Plan& plan);

/// Warnings about settings that leave policy lag uncorrected, or that have no effect without lag.
Names lag_warnings(const Plan& plan);

}  // namespace rltrain
