#pragma once

#include <map>
#include <memory>

#include "algo/algorithm.hpp"
#include "config/layers.hpp"
#include "env/options.hpp"
#include "net/options.hpp"
#include "optim/options.hpp"
#include "sync/options.hpp"
#include "train/setup/options.hpp"

namespace rltrain {

/// A whole config, resolved. It shares nothing with any other.
struct Config : Options {
  RunOptions run;
  std::shared_ptr<EnvOptions> env;
  NetworkOptions network;
  std::shared_ptr<AlgorithmOptions> algorithm;
  std::shared_ptr<OptimizerOptions> optimizer;
  std::shared_ptr<SyncOptions> sync;
  EvalOptions eval;
  CheckpointOptions checkpoint;
  LogOptions log;

  /// [env] under each split that `eval` can name, and the names of those that a run scores.
  std::map<std::string, std::shared_ptr<EnvOptions>, std::less<>> splits;
  Names scored_splits;
  /// [optimizer] under each of [optimizer.groups].
  std::map<std::string, std::shared_ptr<OptimizerOptions>, std::less<>> optimizer_groups;

  /// Every key that has a value, with its origin. Resolving this gives the same config.
  Value resolved;
  /// What the layering dropped that the user should hear about.
  Names notices;

  void declare(Fields& fields) override;
  EnvRoles env_roles() const { return algorithm->env_roles(env->count); }
  Names split_names() const;
  /// The environment that a split is played in. `holdout_split` counts as one.
  const EnvOptions& env_of(std::string_view split) const;
  bool names_foreign_code() const;
  /// The notices, and what else one who trains on so many ranks should hear.
  Names warnings(std::size_t ranks) const;
};

/// Lays `layers` over the defaults. Throws UsageError with the file, the line and a suggestion.
Config resolve_config(const Layers& layers);

/// The config in a checkpoint, as a layer. `name` is what errors call it.
Value saved_layer(const std::string& toml, const std::string& name);

/// The layer that lies beneath every config with this algorithm.
Value default_layer(const AlgorithmOptions& algorithm);

}  // namespace rltrain
