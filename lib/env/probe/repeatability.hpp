// Checks that an environment repeats itself from a seed, and from a saved state.
#pragma once

#include "base/function_ref.hpp"
#include "env/probe/env_check.hpp"

namespace rltrain {

/// The bytes of the results of each of `trace_steps` random steps.
using Trace = Names;

inline constexpr std::size_t trace_steps = 200;

/// `play` resets one of two copies with a seed, and plays it with actions that are drawn alike in
/// every call.
Finding check_seeding(FunctionRef<Trace(std::size_t env_index, Seed)> play, Seed seed);

/// Compares how a copy went on after it was saved with how another did that loaded that state.
Finding check_saving(const Trace& saved, const Trace& loaded);

Finding cannot_save();

}  // namespace rltrain
