// Checks that an environment is deterministic given a seed, and given a saved state.
#pragma once

#include "env/probe/env_check.hpp"
#include "env/probe/random_play.hpp"

namespace rltrain {

/// `pair` has two copies.
Finding check_seeding(RandomPlay& pair, Seed seed);

/// Loads the state of `saved` into `loaded`, and compares how the two go on.
Finding check_saving(RandomPlay& saved, RandomPlay& loaded, Seed seed);

}  // namespace rltrain
