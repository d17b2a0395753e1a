// What a policy needs to act, and its way into and out of checkpoints.
#pragma once

#include "base/os/log.hpp"
#include "rl/running_mean_std.hpp"
#include "store/checkpoint.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

struct Weights {
  Floats parameters;
  Normalizers normalizers;
  Places explored{};  // As in a Checkpoint.
};

/// From the seed, and then from `run.init_from`. Throws UsageError if that cannot be used.
Weights initial_weights(const Plan& plan, Log& log);

/// The plan that `checkpoint`, read from `path`, was saved with, under `overrides`. It creates no
/// environment.
Plan plan_of(const Checkpoint& checkpoint, const Path& path, const Value& overrides);

Weights load_weights(const Plan& plan, const Checkpoint& checkpoint);

/// A checkpoint that can be evaluated. Throws Failure if a parameter is not finite.
Checkpoint save_weights(const Plan& plan, Weights weights, std::int64_t step);

}  // namespace rltrain
