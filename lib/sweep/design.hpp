// A sweep's file, expanded into trials whose configs are all known to be valid.
#pragma once

#include <vector>

#include "config/layers.hpp"
#include "store/sweep_directory.hpp"
#include "sweep/options.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

struct SweepTrial {
  /// A number that stays the same when `sweep.trials` is raised.
  std::string name;
  Value variant;  // Its name, or null.
  Value parameters;
  /// Its position in `SweepDesign::groups`.
  std::size_t group = 0;
  /// The resolved config, as TOML.
  std::string config;
  std::int64_t steps = 0;
  std::size_t threads = 1;  // Over all workers.
  /// `run.seconds`, which may end its runs before `steps`.
  std::optional<double> time_budget{};
};

struct SweepDesign {
  SweepOptions options;
  std::vector<SweepTrial> trials;
  /// For each group, its values of `sweep.by`.
  Value::Array groups;
  Criterion criterion;
  /// The resolved [sweep] table.
  Value definition;
  /// The distinct notices from all trial configs.
  Names notices;

  /// The step at which a trial's runs end `rung`.
  std::int64_t budget(const SweepTrial& trial, std::size_t rung) const;
};

/// Expands a sweep into trials. A trial's config is `layers`, then its variant, then its
/// parameters, then `overrides`. Throws UsageError if any trial could not run. If `directory` holds
/// trials already, their start settings are kept.
SweepDesign design_sweep(Layers layers, Value overrides, const SweepDirectory& directory);

}  // namespace rltrain
