// The parameters and normalisers that a policy acts with, and how checkpoints store them.
#pragma once

#include "rl/running_mean_std.hpp"
#include "rl/value_limits.hpp"
#include "store/checkpoint.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

struct PolicyWeights {
  Floats parameters;
  Normalizers normalizers;
  std::optional<ValueLimits> value_limits{};

  /// Zeros, and normalisers that have seen nothing.
  static PolicyWeights blank(const Plan& plan, const PolicyPlan& policy);
  void persist(const Archive& archive, const PolicyPlan& policy);
  void persist_value_limits(const Archive& archive);
  Preprocessor preprocessor(const Plan& plan) const;
};

/// The weights of all of a plan's policies.
struct Weights {
  std::vector<PolicyWeights> policies;
  DataProvenance trained_on{};

  /// The parameters' checksum, in hexadecimal.
  std::string checksum() const;
  /// As `Plan::policy`.
  const PolicyWeights& policy() const {
    check_equal(policies.size(), 1);
    return policies.front();
  }
};

/// The prefixes of the weights' tensor names in a checkpoint.
inline constexpr std::string_view parameter_scope = "params";
inline constexpr std::string_view normalizer_scope = "normalizer";

/// The plan that `checkpoint`, read from `path`, was saved with, under `overrides`. It creates no
/// environment, and its torch layers refuse to run unless it `is_trusted`.
Plan plan_of(const Checkpoint& checkpoint, const Path& path, const Value& overrides,
             bool is_trusted = false);

Weights load_weights(const Plan& plan, const Checkpoint& checkpoint);

/// A checkpoint that can be evaluated. Throws Failure if a parameter is not finite.
Checkpoint save_weights(const Plan& plan, Weights weights, std::int64_t step);

}  // namespace rltrain
