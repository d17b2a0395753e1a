// Turns what the probe saw into a sweep of the method `race`.
#pragma once

#include "base/os/log.hpp"
#include "drafter.hpp"

namespace rltrain {

/// How many candidates train at once.
std::size_t race_lanes();

/// A config with only a [sweep] table, whose variants are the candidates' whole configs.
Value plan_race(Drafter& drafter, const Value& overrides, double seconds, Log& log);

}  // namespace rltrain
