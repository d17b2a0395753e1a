// Checks that an environment is deterministic given a seed, and given a saved state.
#pragma once

#include "env/probe/env_check.hpp"
#include "env/probe/random_play.hpp"

namespace rltrain {

/// `pair` has two copies.
Finding check_seeding(RandomPlay& pair, Seed seed);

/// Loads the state of `saved` into `loaded`, and compares how the two go on.
Finding check_saving(RandomPlay& saved, RandomPlay& loaded, Seed seed);

/// For a Python environment: resumes `played`, as it stands, in `fresh`, a batch of the same size.
/// If both step the same copy, they cannot be compared afterwards.
Finding check_resuming(RandomPlay& played, RandomPlay& fresh, bool is_same_copy);

}  // namespace rltrain
